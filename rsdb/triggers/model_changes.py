"""Creating, changing and dropping models. Each of these is one transaction."""

from collections.abc import Callable
from dataclasses import replace

from rsdb.change import Change
from rsdb.db import tables
from rsdb.errors import Error
from rsdb.relations import Relation
from rsdb.settings import create
from rsdb.settings.configure import configured
from rsdb.settings.definition import Definition
from rsdb.settings.policy import Policy
from rsdb.state import catalog
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import FreshnessCheck
from rsdb.triggers.maintainer import Maintainer, no_model, one_model


def create_model(maintainer: Maintainer, table: str, options: create.Options) -> str:
    """Create a model, and return its name."""
    with maintainer.before_write(no_model):
        watched = tables.require(maintainer.session, table)
        return add(maintainer, create.define(maintainer.session, watched, options))


def add(maintainer: Maintainer, definition: Definition) -> str:
    """Store and build a model of that definition, and return its name."""
    with maintainer.before_write(no_model):
        state = catalog.add(maintainer.session, definition, maintainer.memo.states.values())
        maintainer.updates.rebuild(state, maintainer.table(state), definition)
        if definition.on_view and not FreshnessCheck(state).is_fresh:
            raise Error(
                f'The view "{definition.table}" gave other rows when it was read again, so no model could stay '
                "current with it.\nTake random() and the like out of it, or copy it into a table."
            )
        maintainer.note_fresh(state)
        maintainer.memo.surroundings = None
    return definition.name


def drop(maintainer: Maintainer, model: str) -> None:
    for attempt in maintainer.session.attempts():
        with attempt, maintainer.before_write(no_model):
            memo = maintainer.memo
            catalog.remove(state := memo.state(model))
            memo.pending.pop(state.id, None)
            memo.forget()


def change[T](maintainer: Maintainer, model: str, action: Callable[[ModelState], T]) -> T:
    """Change what is stored about a fresh model."""
    for attempt in maintainer.session.attempts():
        with attempt, maintainer.before_write(one_model(model)):
            result = action(maintainer.fresh_state(model))
    return result


def rebuild(maintainer: Maintainer, model: str, rescale: bool) -> Change:
    """Compute a model afresh. It is not refreshed first, since its stored state may be the trouble."""
    session = maintainer.session
    for attempt in session.attempts():
        with attempt, maintainer.before_write(no_model):
            state = maintainer.memo.state(model)
            table = maintainer.table(state)
            definition = create.retyped(state.definition, table)
            change = maintainer.updates.rebuild(
                state, table, create.rescaled(session, table, definition) if rescale else definition
            )
            maintainer.note_fresh(state)
    return change


def configure(maintainer: Maintainer, model: str, relation: Relation | None, policy: Policy, repick: bool) -> Change:
    """Give a model new settings. `repick` says whether a default `min_neighbors` is picked again."""
    session, updates = maintainer.session, maintainer.updates
    keeps_counts = relation is None or relation == maintainer.stored_state(model).definition.relation
    for attempt in session.attempts():
        with attempt, maintainer.before_write(one_model(model) if keeps_counts else no_model):
            state = maintainer.fresh_state(model) if keeps_counts else maintainer.memo.state(model)
            table = maintainer.table(state)
            definition = configured(session, table, state.definition, relation, policy)
            if repick and definition.min_neighbors_was_picked:
                definition = replace(definition, min_neighbors=None)
            if definition.relation != state.definition.relation:
                change = updates.rebuild(state, table, definition)
                maintainer.note_fresh(state)
            else:
                change = updates.relabel(state, create.with_min_neighbors(definition, state.totals.labelled))
    return change
