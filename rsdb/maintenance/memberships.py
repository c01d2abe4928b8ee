"""Keeping the memberships table while a model has few enough pairs."""

import numpy as np

from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.tally import EMPTY
from rsdb.maintenance.step import Step
from rsdb.state import granules, views
from rsdb.state.model_state import ModelState


def follow(state: ModelState, step: Step, vanished: np.ndarray) -> None:
    """Call once the step's granules and totals are written."""
    totals, most = state.totals, state.definition.max_stored_pairs
    if state.definition.relation.partitions:  # An object's granule is its neighbourhood.
        return
    if not totals.stores_memberships:
        if totals.pairs <= most // 2:  # Not at the limit itself, where every other write would cross it.
            _restore(state)
    elif totals.pairs > most or step.new_pairs is None:
        state.session.run("tables/delete_all", table=state.table("memberships"))
        _switch(state, stored=False)
        if totals.pairs <= most:  # What overflowed was the pairs of new granules with vanished ones.
            _restore(state)
    else:
        granules.remove(state, "memberships", vanished, "granule")
        granules.remove(state, "memberships", vanished, "neighbor")
        granules.write_memberships(state, step.granules.ids[step.new_pairs])


def _restore(state: ModelState) -> None:
    space, everything = state.definition.space, granules.read_all(state)
    cloud = PointSet(space.rule.transform(space.comparable(everything.points)))
    pairs = search(space.rule, cloud, cloud, EMPTY, room=state.totals.pairs).pairs
    granules.write_memberships(state, everything.ids[pairs])
    _switch(state, stored=True)


def _switch(state: ModelState, stored: bool) -> None:
    state.totals.stores_memberships = stored
    if state.version > 1:  # A first build creates its views at the end.
        views.create(state, "neighbors")
