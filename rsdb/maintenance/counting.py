"""From a delta to a step: the neighbours that the granules within its reach have afterwards."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsdb.kernels.point_set import NO_PAIRS, PointSet, ranked
from rsdb.kernels.radius import FEWEST_FOR_KERNEL, search, search_all
from rsdb.kernels.tally import EMPTY, Tally, distinct_sorted
from rsdb.maintenance.affected import within_reach
from rsdb.maintenance.delta import Delta
from rsdb.maintenance.step import Counts, Step
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState


def count(state: ModelState, delta: Delta) -> Step:
    (left_ids, left_places), (points, places) = delta.leaving, delta.entering
    arriving, group = granules.of_points(points)
    everything, stored, rows, stored_pairs = within_reach(state, delta, distinct_sorted(left_ids), arriving)
    known = everything.take(slice(stored))
    new_ids = state.totals.last_granule + 1 + np.arange(len(everything) - len(known))
    everything = replace(everything, ids=np.concatenate([known.ids, new_ids]))
    leaving, entering = known.rows_of(left_ids), rows[group]
    signed = Tally.of(entering, places) - Tally.of(leaving, left_places)
    before = Counts(*granules.read_counts(state, known, delta.classes_before))
    members = before.members + signed

    def step(cones: Iterable[Tally], new_pairs: np.ndarray | None = NO_PAIRS) -> Step:
        return Step(everything, len(known), leaving, entering, signed, before, Counts(members, tuple(cones)), new_pairs)

    if state.definition.relation.partitions:
        return step([members])
    if stored_pairs is not None:
        changes = (signed.across(known.rows_of(pairs.ravel()).reshape(-1, 2)) for pairs in stored_pairs)
        alive = members.totals(len(known)) > 0
        return step((cone + change).only(alive) for cone, change in zip(before.cones, changes, strict=True))
    searched = _Search(state, everything, len(known), signed, members)
    cones, new_pairs, order = searched.recount() if searched.is_recount_cheaper else searched.update(before.cones)
    # Near granules are stored together, which keeps DuckDB's min-max indexes sharp.
    return step(cones, new_pairs).with_new_in_order(order[order >= len(known)])


class _Searched(NamedTuple):
    cones: list[Tally]
    new_pairs: np.ndarray | None  # Those that involve a new granule.
    order: np.ndarray  # Of some granules, the new ones among them, with near ones together.


class _Search:
    """Each pair is compared once, and counted both ways. The converse of one cone is the other, or itself."""

    def __init__(self, state: ModelState, everything: Granules, stored: int, signed: Tally, members: Tally) -> None:
        space, totals = state.definition.space, state.totals
        self.rule, self.points = space.rule, space.comparable(everything.points)
        self.stored, self.signed, self.members = stored, signed, members
        self.alive, self.moved = members.occupied(), signed.occupied()
        if self.rule.is_ordinal and len(self.moved) >= FEWEST_FOR_KERNEL:
            self.points = ranked(self.points)
        self.room = state.definition.max_stored_pairs + totals.pairs if totals.stores_memberships else 0
        # A recount compares each living granule with half of the others; an update, with those that moved.
        self.is_recount_cheaper = stored == totals.granules and len(self.alive) < 2 * len(self.moved)

    def recount(self) -> _Searched:
        alive = self.alive
        cloud = PointSet(self.rule.transform(self.points)).subset(alive)
        cones, pairs = search_all(self.rule, cloud, self.members.take(alive), self.room)
        pairs = None if pairs is None else alive[pairs]
        if pairs is not None and self.stored:
            pairs = pairs[(pairs >= self.stored).any(axis=1)]
        return _Searched([cone.spread(alive) for cone in cones], pairs, alive[cloud.spatial_order])

    def update(self, before: Sequence[Tally]) -> _Searched:
        """Old granules gain the delta's weights. New ones are counted by the converse."""
        alive, moved, stored = self.alive, self.moved, self.stored
        is_new, is_kept = np.arange(len(self.points)) >= stored, np.zeros(len(self.points), bool)
        is_kept[alive[alive < stored]] = True
        signed, back = self.signed.take(moved), self.members.take(alive) if is_new.any() else EMPTY
        found = []
        for cone in range(len(before)):
            cloud = PointSet(self.rule.transform(self.points, cone))
            targets, sources = cloud.subset(alive), cloud.subset(moved)
            found.append(search(self.rule, targets, sources, signed, self.room if back else 0, back))
        cones = [
            (old + own.sums.spread(alive)).only(is_kept) + other.converse.spread(moved).only(is_new)
            for old, own, other in zip(before, found, reversed(found), strict=True)
        ]
        pairs = self._new_pairs(found[0].pairs, found[-1].pairs) if back else NO_PAIRS
        return _Searched(cones, pairs, moved[sources.spatial_order])

    def _new_pairs(self, forward: np.ndarray | None, backward: np.ndarray | None) -> np.ndarray | None:
        """Those that lead to a new granule, and those that lead from one to an old one."""
        if forward is None or backward is None:
            return None
        to_new = np.column_stack([self.alive[forward[:, 0]], self.moved[forward[:, 1]]])
        from_new = np.column_stack([self.moved[backward[:, 1]], self.alive[backward[:, 0]]])
        is_to_old = (from_new[:, 0] >= self.stored) & (from_new[:, 1] < self.stored)
        return np.concatenate([to_new[to_new[:, 1] >= self.stored], from_new[is_to_old]])
