"""Finding the stored granules near some points: in the cached index if there is one, and otherwise by indexed SQL."""

from collections.abc import Iterable

import numpy as np

from rsdb.kernels import grouping
from rsdb.kernels.point_index import PointIndex
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.kernels.rule import Rule
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_MOST_CACHED_NUMBERS = 1 << 25  # They take 270 MB.
_GRANULES_PER_SEARCH = 50_000  # Reading so many into the index takes as long as one search in SQL.


def related(state: ModelState, given: Granules, cones: Iterable[int]) -> Granules:
    """Return the granules that lie in one of those cones of any given point."""
    space = state.definition.space
    if (index := state.cache.points) is not None:
        return within(index, given, [(space.rule, cone) for cone in cones])
    near = granules.read_near(state, given)
    points, is_related = space.comparable((near + given).points), np.zeros(len(near), bool)
    for cone in cones:
        transformed = space.rule.transform(points, cone)
        for pairs in related_pairs(space.rule, transformed[len(near) :], transformed[: len(near)]):
            is_related[pairs[:, 1]] = True
    return near.take(np.flatnonzero(is_related))


def within(index: PointIndex, given: Granules, searches: list[tuple[Rule, int]]) -> Granules:
    """Return the granules that are related to any given point, under any of the rules in its cone."""
    return _at(index, index.related(searches, given.points))


def by_id(state: ModelState, ids: np.ndarray) -> Granules:
    """Return those of the granules that exist."""
    index = state.cache.points
    return granules.read_by_id(state, ids) if index is None else _at(index, index.positions_of(ids))


def everything(state: ModelState) -> Granules:
    index = state.cache.points
    return granules.read_all(state) if index is None else _at(index, index.all_positions())


def index_of(state: ModelState, searches: int = 1) -> PointIndex | None:
    """Return the cached index for so many searches. It is filled once the searches without it have cost as much."""
    cache = state.cache
    if cache.points is None and _can_cache(state, state.totals.granules):
        cache.searches += searches
        if cache.searches > 1 + state.totals.granules // _GRANULES_PER_SEARCH:
            stored, index = granules.read_all(state), PointIndex(state.definition.space.width)
            index.add(stored.ids, stored.points)
            cache.points = index
    return cache.points


def follow(state: ModelState, new: Granules, vanished: np.ndarray) -> None:
    """Keep the cached index current through an update. Call this before the totals are updated."""
    cache, count = state.cache, state.totals.granules
    if not _can_cache(state, count + len(new)):
        cache.points = None
    elif count == 0:  # A build fills it, as the points are at hand.
        cache.points = PointIndex(state.definition.space.width)
    if cache.points is not None:
        cache.points.remove(vanished)
        cache.points.add(new.ids, new.points, are_sorted=True)


def _can_cache(state: ModelState, count: int) -> bool:
    """Equal points are found by their digest, and long numbers can be compared only after ranking them."""
    space = state.definition.space
    is_searched = not space.relation.partitions and space.width == len(space.attributes)
    return is_searched and count * space.width <= _MOST_CACHED_NUMBERS


def _at(index: PointIndex, positions: np.ndarray) -> Granules:
    ids, points = index.take(positions)
    return Granules(ids, grouping.digests(points), points)
