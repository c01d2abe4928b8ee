"""Keeping the related pairs stored while a model has few enough of them."""

from rsdb.db.batch import Batch
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.tally import EMPTY
from rsdb.maintenance.step import Step
from rsdb.state import granules, memberships, views
from rsdb.state.model_state import ModelState


def follow(state: ModelState, batch: Batch, step: Step) -> None:
    """Call this once the step's granules are in the batch, and the totals are up to date."""
    totals, most = state.totals, state.definition.max_stored_pairs
    if state.definition.relation.partitions:  # An object's granule is its neighbourhood.
        return
    if not totals.stores_memberships:
        if totals.pairs <= most // 2:  # At the limit itself, every other write would cross it.
            _restore(state, batch)
    elif totals.pairs > most or step.new_pairs is None:
        memberships.clear(state)
        _switch(state, stored=False)
        if totals.pairs <= most:  # Only the pairs of new granules with vanished ones overflowed.
            _restore(state, batch)
    else:
        memberships.append(state, batch, step.granules.ids[step.new_pairs])
        if memberships.needs_compacting(state):
            batch.run()
            memberships.compact(state)


def _restore(state: ModelState, batch: Batch) -> None:
    batch.run()
    space, everything = state.definition.space, granules.read_all(state)
    points = PointSet(space.rule.transform(space.comparable(everything.points)))
    pairs = search(space.rule, points, points, EMPTY, room=state.totals.pairs).pairs
    memberships.append(state, batch, everything.ids[pairs])
    _switch(state, stored=True)


def _switch(state: ModelState, stored: bool) -> None:
    state.totals.stores_memberships = stored
    if state.version > 1:  # The first build creates its views at the end.
        views.create(state, "neighbors")
