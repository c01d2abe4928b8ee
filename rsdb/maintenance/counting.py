"""From a delta to a step: which granules it reaches, and their neighbours afterwards."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rsdb.kernels import blocks
from rsdb.kernels.search import FEWEST_FOR_KERNEL, NO_PAIRS, Cloud, ranked, search
from rsdb.kernels.tally import Tally, distinct_sorted
from rsdb.maintenance.delta import Delta
from rsdb.maintenance.step import Counts, Step
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.store import Store


def count(store: Store, delta: Delta) -> Step:
    (left_ids, left_places), (points, places) = delta.leaving, delta.entering
    arriving, group = granules.of_points(points)
    known, stored_pairs = _within_reach(store, delta, distinct_sorted(left_ids), arriving)
    everything, rows = known.including(arriving)
    new_ids = store.totals.last_granule + 1 + np.arange(len(everything) - len(known))
    everything = replace(everything, ids=np.concatenate([known.ids, new_ids]))
    leaving, entering = known.rows_of(left_ids), rows[group]
    signed = Tally.of(entering, places) - Tally.of(leaving, left_places)
    before = Counts(*granules.read_counts(store, known, delta.classes_before))
    members = before.members + signed

    def step(cones: Iterable[Tally], new_pairs: np.ndarray | None = NO_PAIRS) -> Step:
        return Step(everything, len(known), leaving, entering, signed, before, Counts(members, tuple(cones)), new_pairs)

    if store.definition.relation.partitions:
        return step([members])
    if stored_pairs is not None:
        changes = (signed.across(known.rows_of(pairs.ravel()).reshape(-1, 2)) for pairs in stored_pairs)
        alive = members.totals(len(known)) > 0
        return step((cone + change).only(alive) for cone, change in zip(before.cones, changes, strict=True))
    searched = _Search(store, everything, len(known), signed, members)
    cones = [searched.cone(number, cone) for number, cone in enumerate(before.cones)]
    # Near granules are stored together, which keeps DuckDB's min-max indexes sharp.
    return step(cones, searched.new_pairs()).with_new_in_order(searched.spatial_order)


def _within_reach(
    store: Store, delta: Delta, left_ids: np.ndarray, arriving: Granules
) -> tuple[Granules, list[np.ndarray] | None]:
    """The granules whose counts may change. With them, the stored pairs, where those spare a search."""
    relation, totals = store.definition.relation, store.totals
    unions_change = relation.cones == 2 and delta.classes_before.present != delta.classes_after.present
    if totals.granules == 0 or len(left_ids) + len(arriving) == 0:
        return granules.none(store), None
    left = granules.read_by_id(store, left_ids)
    no_new_point = (left.find(arriving) >= 0).all()
    if no_new_point and relation.partitions:
        return left, None
    if no_new_point and totals.stores_memberships:
        pairs = [granules.read_memberships(store, left_ids, cone) for cone in range(relation.cones)]
        reached = distinct_sorted(np.concatenate([cone[:, 0] for cone in pairs]))
        return granules.read_all(store) if unions_change else granules.read_by_id(store, reached), pairs
    moving = left + arriving
    near = granules.read_near(store, moving)
    if len(moving) < FEWEST_FOR_KERNEL and not (relation.partitions or unions_change):
        near = near.take(_related(store, near, moving))  # A box holds many more than the ball inside it.
    return near, None


def _related(store: Store, near: Granules, moving: Granules) -> np.ndarray:
    """The rows of `near` that are related to any of `moving`, in either cone."""
    space, related = store.definition.space, np.zeros(len(near), bool)
    points = space.comparable((near + moving).points)
    for cone in range(space.relation.cones):
        placed = space.rule.place(points, cone)
        for pairs in blocks.related(space.rule, placed[: len(near)], placed[len(near) :]):
            related[pairs[:, 0]] = True
    return np.flatnonzero(related)


class _Search:
    """Old granules gain the delta's weights; new ones are counted from scratch."""

    def __init__(self, store: Store, everything: Granules, stored: int, signed: Tally, members: Tally) -> None:
        space, totals = store.definition.space, store.totals
        self.rule, self.points = space.rule, space.comparable(everything.points)
        self.stored, self.signed, self.members = stored, signed, members
        self.alive, self.moved = members.occupied(), signed.occupied()
        if self.rule.is_ordinal and len(self.moved) >= FEWEST_FOR_KERNEL:
            self.points = ranked(self.points)
        self.room = store.definition.max_stored_pairs if totals.stores_memberships else 0
        is_new = self.alive >= stored
        # A recount takes `alive` comparisons per granule; an update takes `moved`.
        recount = stored == totals.granules and len(self.alive) < len(self.moved)
        self.counted = np.flatnonzero(is_new | recount)  # Indexes into `alive`.
        self.spatial_order = self.alive[is_new]
        self._pairs: list[np.ndarray | None] = []

    def cone(self, cone: int, before: Tally) -> Tally:
        placed = self.rule.place(self.points, cone)
        cloud, counted = Cloud(placed).subset(self.alive), self.alive[self.counted]
        targets = cloud.subset(self.counted)
        found = search(self.rule, targets, cloud, self.members.take(self.alive), self.room)
        pairs = found.pairs
        self._pairs.append(None if pairs is None else np.column_stack([counted[pairs[:, 0]], self.alive[pairs[:, 1]]]))
        order = counted[targets.spatial_order]
        self.spatial_order = order[order >= self.stored]
        if len(counted) == len(self.alive):
            return found.sums.spread(counted)
        change = search(self.rule, cloud, Cloud(placed[self.moved]), self.signed.take(self.moved)).sums
        updated = before + change.spread(self.alive)
        is_updated = np.zeros(len(placed), bool)
        is_updated[self.alive] = True
        is_updated[counted] = False
        return updated.only(is_updated) + found.sums.spread(counted)

    def new_pairs(self) -> np.ndarray | None:
        """Those that start in a new granule, and those that lead from an old one to it."""
        outward, inward = self._pairs[0], self._pairs[-1]
        if outward is None or inward is None:
            return None
        if self.stored == 0:
            return outward
        inward = inward[(inward[:, 0] >= self.stored) & (inward[:, 1] < self.stored)]
        return np.concatenate([outward[outward[:, 0] >= self.stored], inward[:, ::-1]])
