"""Which granules a delta can reach, read from the database with as little else as possible."""

from typing import NamedTuple

import numpy as np

from rsdb.kernels.radius import FEWEST_FOR_KERNEL
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.kernels.tally import distinct_sorted
from rsdb.maintenance.delta import Delta
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState


class Reach(NamedTuple):
    granules: Granules  # Those whose counts may change. The first `stored` are in the database.
    stored: int
    arriving: np.ndarray  # The row of each arriving point.
    pairs: list[np.ndarray] | None = None  # The stored ones of each cone, where they spare a search.


def within_reach(state: ModelState, delta: Delta, left_ids: np.ndarray, arriving: Granules) -> Reach:
    relation, totals = state.definition.relation, state.totals
    unions_change = relation.targets.is_ordered and delta.classes_before.present != delta.classes_after.present
    knows_pairs = relation.partitions or totals.stores_memberships
    if totals.granules == 0 or len(left_ids) + len(arriving) == 0:
        return _joined(granules.none(state), arriving)
    if knows_pairs and len(arriving) == 0:
        return _by_stored_pairs(state, left_ids, left_ids[:0], unions_change)
    left = granules.read_by_id(state, left_ids)
    if knows_pairs and ((homes := left.find(arriving)) >= 0).all():
        return _by_stored_pairs(state, left_ids, left.ids[homes], unions_change)
    moving = left + arriving
    near = granules.read_near(state, moving)
    if len(moving) < FEWEST_FOR_KERNEL and not (relation.partitions or unions_change):
        near = near.take(_related(state, near, moving))  # A box holds many more than the ball inside it.
    return _joined(near, arriving)


def _joined(known: Granules, arriving: Granules) -> Reach:
    everything, rows = known.including(arriving)
    return Reach(everything, len(known), rows)


def _by_stored_pairs(state: ModelState, left_ids: np.ndarray, home_ids: np.ndarray, everywhere: bool) -> Reach:
    """Where no point is new, nothing is compared, and only a tracked reduct needs the points."""
    relation, reached, pairs = state.definition.relation, left_ids, None
    if not relation.partitions:
        pairs = [granules.read_memberships(state, left_ids, cone) for cone in range(relation.targets.cones)]
        reached = distinct_sorted(np.concatenate([cone[:, 0] for cone in pairs]))
    if everywhere:
        known = granules.read_all(state)
    else:
        known = granules.read_by_id(state, reached) if state.totals.reduct else granules.without_points(reached)
    return Reach(known, len(known), known.rows_of(home_ids), pairs)


def _related(state: ModelState, near: Granules, moving: Granules) -> np.ndarray:
    """The rows of `near` that are related to any of `moving`, in either cone."""
    space, related = state.definition.space, np.zeros(len(near), bool)
    points = space.comparable((near + moving).points)
    for cone in range(space.relation.targets.cones):
        placed = space.rule.transform(points, cone)
        for pairs in related_pairs(space.rule, placed[: len(near)], placed[len(near) :]):
            related[pairs[:, 0]] = True
    return np.flatnonzero(related)
