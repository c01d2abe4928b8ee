"""Finding the granules whose counts a delta can change, while reading as little else as possible."""

from typing import NamedTuple

import numpy as np

from rsdb.kernels.radius import FEWEST_FOR_KERNEL
from rsdb.kernels.tally import distinct_sorted
from rsdb.maintenance.delta import Delta
from rsdb.state import granules, memberships, neighbors
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_GRANULES_PER_POINT = 50  # A delta with more points than this allows affects most granules, so all are read.


class Affected(NamedTuple):
    granules: Granules
    stored: int
    """The granules up to this row are in the database, and the others are new."""
    arriving: np.ndarray
    """The row of each arriving point."""
    pairs: list[np.ndarray] | None = None
    """The stored pairs of rows in each cone, where they spare a search."""


def find(state: ModelState, delta: Delta, left_ids: np.ndarray, arriving: Granules) -> Affected:
    """`left_ids` are the granules that lose a member, and `arriving` the points that gain one."""
    relation, totals = state.definition.relation, state.totals
    # A union that comes or goes changes every object's regions.
    is_everywhere = relation.targets.is_ordered and delta.classes_before.present != delta.classes_after.present
    moved = len(left_ids) + len(arriving)
    if totals.granules == 0 or moved == 0:
        return _with_arriving(granules.none(state), arriving)
    is_few = moved < FEWEST_FOR_KERNEL or moved * _GRANULES_PER_POINT < totals.granules
    is_indexed = is_few and neighbors.index_of(state, moved) is not None
    knows_pairs = relation.partitions or totals.stores_memberships
    if knows_pairs and len(arriving) == 0 and not is_indexed:  # The index answers sooner than the stored pairs.
        return _by_stored_pairs(state, left_ids, left_ids[:0], is_everywhere)
    left = neighbors.by_id(state, left_ids)
    if knows_pairs and ((homes := left.find(arriving)) >= 0).all():
        return _by_stored_pairs(state, left_ids, left.ids[homes], is_everywhere)
    if is_everywhere:
        return _with_arriving(neighbors.everything(state), arriving)
    if is_indexed or (moved < FEWEST_FOR_KERNEL and not relation.partitions):
        return _with_arriving(neighbors.related(state, left + arriving, range(relation.targets.cones)), arriving)
    return _with_arriving(granules.read_near(state, left + arriving), arriving)


def _with_arriving(known: Granules, arriving: Granules) -> Affected:
    everything, rows = known.including(arriving)
    return Affected(everything, len(known), rows)


def _by_stored_pairs(state: ModelState, left_ids: np.ndarray, home_ids: np.ndarray, is_everywhere: bool) -> Affected:
    """Where no point is new, nothing is compared, and only a tracked reduct needs the points."""
    relation = state.definition.relation
    cones = () if relation.partitions else range(relation.targets.cones)
    stored = [memberships.read(state, left_ids, cone) for cone in cones]
    ids = distinct_sorted(np.concatenate([left_ids, *(pairs[:, 0] for pairs in stored)]))
    if is_everywhere:
        known = granules.read_all(state)
    else:
        known = granules.read_by_id(state, ids) if state.totals.reduct else granules.without_points(ids)
    rows = [known.rows_of(pairs.ravel()).reshape(-1, 2) for pairs in stored]
    return Affected(known, len(known), known.rows_of(home_ids), [pairs[pairs[:, 0] >= 0] for pairs in rows])
