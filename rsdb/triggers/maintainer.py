"""The triggers: after every write, and inside its transaction, each model on the table follows it.

A model that cannot take another client's write is *behind*. It says why when it is read, and blocks nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa

from rsdb.change import Change
from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error, ReadOnlyError, UnfitError, UnreadableError, warn
from rsdb.maintenance import apply, building, row_images
from rsdb.maintenance.apply import Outcome
from rsdb.maintenance.delta import Delta, prepare
from rsdb.maintenance.encoding import LongNumbers
from rsdb.settings.definition import Definition
from rsdb.state import catalog, history, views
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import FreshnessCheck

T = TypeVar("T")
Listener = Callable[[Change], object]


class Setback(NamedTuple):
    """Why a model is behind. While its table and its definition stay as they are, trying again is pointless."""

    error: UnfitError
    checksum: int | None
    definition: Definition


class Triggers:
    def __init__(self, session: Session, leader: Triggers | None = None) -> None:
        """On an engine's connection, the `leader` is the database's own: it has the listeners, and reads for them."""
        self.session = session
        self.listeners: dict[str, list[Listener]] = leader.listeners if leader else defaultdict(list)
        self._reader: Session = leader.session if leader else session
        self.behind: dict[str, Setback] = {}
        self.has_looked = False

    def fresh(self, model: str) -> ModelState:
        """The model, brought up to date with other clients' writes."""
        state = catalog.find(self.session, model)
        self.catch_up(state)
        return state

    def forgetting(self, model: str) -> Callable[[], None]:
        """What removes today's listeners of a model, and not those of one that takes its name meanwhile."""
        listeners = self.listeners[model.lower()]
        return partial(listeners.__delitem__, slice(len(listeners)))

    def look_around(self, states: Iterable[ModelState] | None = None) -> None:
        """Catch up each model that can be (by default, of all), and note those that cannot."""
        session = self.session
        if session.read_only or (session.current and session.current.writes_elsewhere):
            return
        for state in catalog.states(session) if states is None else states:
            if self._is_safe_to_try(state):
                with suppress(UnfitError):
                    self.catch_up(state)
        self.has_looked |= states is None and not session.in_transaction

    def look_once(self) -> None:
        """Before the first write: the file may have been changed while rsdb was away."""
        if not self.has_looked:
            self.look_around()
        elif not (self.session.has_catalog or self.session.in_transaction):
            catalog.states(self.session)  # Only outside a transaction is the schema's presence noted for good.

    def write(self, work: Callable[[], T]) -> T:
        """Run a write and its triggers as one, assuming that no other client has put a model behind.

        If a model refuses, look whether one has; then the write is not to blame, and is run again.
        """
        self.session.require_writable()
        self.look_once()
        known = self._setbacks()
        try:
            return self.session.atomically(work)
        except UnfitError:
            if self.session.in_transaction:
                raise
            self.look_around()
            if self._setbacks() <= known:
                raise
        return self.session.atomically(work)

    def catch_up(self, state: ModelState) -> Change:
        """Find other clients' writes by their hashes, and apply them. `store` is updated too."""
        glance, name = FreshnessCheck(state), state.definition.name
        try:
            return self._catch_up(glance)
        except UnfitError as error:
            checksum = None if isinstance(error, UnreadableError) else glance.checksum
            self.behind[name] = Setback(error, checksum, state.definition)
            raise

    def follow(self, state: ModelState, keys: pa.Table | None = None, appended: bool = False) -> Change:
        """After a write that is not narrowed to some keys. Only a model that was behind may fail to follow.

        Even that one refuses flaws among the rows that the write `appended`, or that have the `keys`.
        """
        glance, name = FreshnessCheck(state), state.definition.name
        setback, transaction = self.behind.get(name), self.session.current
        assert transaction
        unchanged = self.change(state, state.version, Outcome())
        if not self._is_safe_to_try(state) or transaction.writes_elsewhere:
            if not (setback or glance.is_fresh):
                glance.validate()
            self.session.after_commit(self.look_around)
            return unchanged
        try:
            return self._catch_up(glance, appended)
        except UnfitError as error:
            if not setback or isinstance(error, UnreadableError):
                raise
            if glance.checksum != setback.checksum:
                if glance.checksum is None:  # The write took a column or the table away, which corrects nothing.
                    raise
                if written := row_images.appended_keys(state, glance.table) if appended and not keys else keys:
                    glance.validate(written)
                self.behind[name] = Setback(error, glance.checksum, state.definition)
                warn(f'The write is made, but model "{name}" still cannot follow. {error}')
            return unchanged

    def follow_or_wait(self, state: ModelState, appended: bool) -> None:
        """Like `follow`, but a table may be gone until the commit, as while it is swapped for a new one."""
        definition, transaction = state.definition, self.session.current
        assert transaction
        try:
            self.follow(state, appended=appended)
        except UnfitError:
            if transaction.failure or tables.exists(self.session, definition.schema, definition.table):
                raise
            transaction.before_commit.append(partial(self._insist, definition.name))

    def apply(
        self, state: ModelState, table: Table, changed: pa.Table, preview: Callable[[Delta], None] | None = None
    ) -> Change:
        """Apply changed rows, as `detection` gives them. `preview` sees their delta first."""
        version = state.version
        if len(changed) == 0:
            return self.change(state, version, Outcome())
        try:
            delta = prepare(state, changed)
        except LongNumbers:
            if preview:
                raise
            FreshnessCheck(state).validate(changed.select(["id"]))
            return self.rebuild(state, table, state.definition)
        with self.session.transaction():
            if preview:
                preview(delta)
            return self.change(state, version, apply.apply(state, delta))

    def rebuild(self, state: ModelState, table: Table, definition: Definition) -> Change:
        version = state.version
        with self.session.transaction():
            self.session.run("detection/drop_twins", objects=state.table("objects"))
            return self.change(state, version, building.build(state, table, definition))

    def change(self, state: ModelState, old_version: int, outcome: Outcome) -> Change:
        """Describe an update, and have the listeners told once it has committed."""
        name, version = state.definition.name, state.version
        change = Change(
            name,
            version,
            **asdict(outcome),
            _read_flips=lambda: history.flips(catalog.find(self._reader, name), old_version, version),
        )
        for listener in self.listeners.get(name.lower(), ()) if version != old_version else ():
            self.session.after_commit(partial(listener, change))
        return change

    def _setbacks(self) -> set[tuple[str, int | None]]:
        return {(name, setback.checksum) for name, setback in self.behind.items()}

    def _is_safe_to_try(self, state: ModelState) -> bool:
        setback = self.behind.get(state.definition.name)
        return not (self.session.in_transaction and setback and isinstance(setback.error, UnreadableError))

    def _insist(self, model: str) -> None:
        for state in catalog.states(self.session):
            if state.definition.name == model:  # Unless it was dropped too.
                self._catch_up(FreshnessCheck(state))

    def _catch_up(self, glance: FreshnessCheck, appended: bool = False) -> Change:
        session, state, name = self.session, glance.state, glance.state.definition.name
        if glance.is_fresh:
            self.behind.pop(name, None)
            return self.change(state, state.version, Outcome())
        setback = self.behind.get(name)
        if setback and glance.checksum is not None and setback[1:] == (glance.checksum, state.definition):
            raise type(setback.error)(*setback.error.args)
        if session.read_only:
            glance.validate()
            raise ReadOnlyError(views.stale_message(name) + "\nThis connection is read-only, and cannot.")
        if session.current is None:
            return self._catch_up_alone(state)
        if session.current.writes_elsewhere:
            raise Error(
                f'Model "{name}" cannot catch up in a transaction that has written to an attached database, since '
                "DuckDB lets it write to only one.\nCommit first."
            )
        changed = glance.changed_rows(appended)
        if changed is None:
            glance.validate()  # A rebuild would find a flaw only after it has begun to write.
            change = self.rebuild(state, glance.table, glance.definition)
        else:
            change = self.apply(state, glance.table, changed)
        self.behind.pop(name, None)
        return change

    def _catch_up_alone(self, state: ModelState) -> Change:
        def work() -> tuple[ModelState, Change]:
            current = catalog.find(self.session, state.definition.name)  # As this transaction sees it.
            return current, self._catch_up(FreshnessCheck(current))

        current, change = self.session.atomically(work)
        vars(state).update(vars(current))
        return change
