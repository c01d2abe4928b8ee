"""From a delta to a step: the neighbours that the affected granules have afterwards."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsdb.kernels.point_set import NO_PAIRS, PointSet, ranked
from rsdb.kernels.radius import FEWEST_FOR_KERNEL, search, search_all
from rsdb.kernels.tally import EMPTY, Tally, distinct_sorted
from rsdb.maintenance import affected
from rsdb.maintenance.delta import Delta
from rsdb.maintenance.step import Step
from rsdb.state import counts, granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState


def count(state: ModelState, delta: Delta) -> Step:
    left_ids, left_classes = delta.leaving
    everything, stored, entering, stored_pairs = _affected_by(state, delta, left_ids)
    known = everything.take(slice(stored))
    leaving = known.rows_of(left_ids)
    signed = Tally.of(entering, delta.new_classes[delta.enters]) - Tally.of(leaving, left_classes)
    before, labels = counts.read_labelled(state, known, delta.classes_before, len(everything))
    members = before.members + signed

    def step(gained: Iterable[Tally], new_pairs: np.ndarray | None = NO_PAIRS) -> Step:
        return Step(everything, stored, leaving, entering, signed, before, labels, tuple(gained), new_pairs)

    if state.definition.relation.partitions:
        return step([signed])
    if stored_pairs is not None:
        alive = members.totals(stored) > 0
        cones = zip(before.cones, stored_pairs, strict=True)
        return step(signed.across(pairs).only(alive) - old.only(~alive) for old, pairs in cones)
    counter = _PairCounter(state, everything, stored, signed, members)
    found, new_pairs, order = (counter.recount if counter.is_recount_cheaper else counter.update)(before.cones)
    del counter  # Its arrays are as large as the copy that follows.
    # Near granules are stored together, which keeps DuckDB's min-max indexes sharp.
    return step(found, new_pairs).with_new_in_order(order[order >= stored])


def _affected_by(state: ModelState, delta: Delta, left_ids: np.ndarray) -> affected.Affected:
    """Return the affected granules with ids for the new ones, and in `arriving` the row of each entering object."""
    arriving, group = granules.of_points(delta.entering[0])
    everything, stored, rows, pairs = affected.find(state, delta, distinct_sorted(left_ids), arriving)
    new_ids = state.totals.last_granule + 1 + np.arange(len(everything) - stored)
    everything = replace(everything, ids=np.concatenate([everything.ids[:stored], new_ids]))
    return affected.Affected(everything, stored, rows[group], pairs)


class _Counted(NamedTuple):
    gained: list[Tally]
    new_pairs: np.ndarray | None  # Those that involve a new granule.
    order: np.ndarray  # Rows that include the new granules, with near ones together.


class _PairCounter:
    """Compares each pair once, and counts it both ways. The converse of a cone is the other cone, or itself."""

    def __init__(self, state: ModelState, everything: Granules, stored: int, signed: Tally, members: Tally) -> None:
        space, totals = state.definition.space, state.totals
        self.rule, self.points = space.rule, space.comparable(everything.points)
        self.stored, self.signed, self.members = stored, signed, members
        self.alive = members.occupied()
        self.moved = self.alive if signed is members else signed.occupied()
        if self.rule.is_ordinal and len(self.moved) >= FEWEST_FOR_KERNEL:
            self.points = ranked(self.points)
        self.room = state.definition.max_stored_pairs + totals.pairs if totals.stores_memberships else 0
        # A recount compares each living granule with half of the others; an update, with those that moved.
        self.is_recount_cheaper = stored == totals.granules and len(self.alive) < 2 * len(self.moved)

    def recount(self, before: Sequence[Tally]) -> _Counted:
        alive = self.alive
        points = PointSet(self.rule.transform(self.points)).subset(alive)
        members = self.members if len(alive) == len(self.points) else self.members.take(alive)
        cones, pairs = search_all(self.rule, points, members, self.room)
        pairs = None if pairs is None else alive[pairs]
        if pairs is not None and self.stored:
            pairs = pairs[(pairs >= self.stored).any(axis=1)]
        gained = [cone.spread(alive) - old for cone, old in zip(cones, before, strict=True)]
        return _Counted(gained, pairs, alive[points.spatial_order])

    def update(self, before: Sequence[Tally]) -> _Counted:
        """Give old granules the delta's weights. The converse of the same search gives the new ones their counts."""
        alive, moved, stored = self.alive, self.moved, self.stored
        is_new, is_kept = np.arange(len(self.points)) >= stored, np.zeros(len(self.points), bool)
        is_kept[alive[alive < stored]] = True
        signed, back = self.signed.take(moved), self.members.take(alive) if is_new.any() else EMPTY
        found = []
        for cone in range(len(before)):
            points = PointSet(self.rule.transform(self.points, cone))
            targets, sources = points.subset(alive), points.subset(moved)
            found.append(search(self.rule, targets, sources, signed, self.room if back else 0, back))
        is_gone = ~(is_kept | is_new)
        gained = [
            own.sums.spread(alive).only(is_kept) + other.converse.spread(moved).only(is_new) - old.only(is_gone)
            for old, own, other in zip(before, found, reversed(found), strict=True)
        ]
        pairs = self._new_pairs(found[0].pairs, found[-1].pairs) if back else NO_PAIRS
        return _Counted(gained, pairs, moved[sources.spatial_order])

    def _new_pairs(self, forward: np.ndarray | None, backward: np.ndarray | None) -> np.ndarray | None:
        """Return the pairs that lead to a new granule, and those that lead from one to an old one."""
        if forward is None or backward is None:
            return None
        to_new = np.column_stack([self.alive[forward[:, 0]], self.moved[forward[:, 1]]])
        from_new = np.column_stack([self.moved[backward[:, 1]], self.alive[backward[:, 0]]])
        is_to_old = (from_new[:, 0] >= self.stored) & (from_new[:, 1] < self.stored)
        return np.concatenate([to_new[to_new[:, 1] >= self.stored], from_new[is_to_old]])
