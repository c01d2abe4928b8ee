"""Gathers what a row is judged on: its labelled neighbours, or the nearest labelled objects if those are too few."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsdb.arguments import whole
from rsdb.decisions import eligibility
from rsdb.decisions.eligibility import Objections
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import NearestQuery, find_nearest
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.tally import Tally
from rsdb.relations import Neighborhood
from rsdb.relations.base import TIE_RULE
from rsdb.settings.points import Space
from rsdb.state import counts, granules
from rsdb.state import neighbors as nearby
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_FEW_ROWS = 16  # So few rows are first tried on the granules that DuckDB's indexes find near them.
_BOX_REACH = 3  # For those, "near" means within so many times the radius.
_BALL_REACHES = (1.1, 1.3, 1.6, 2.2, 4.0)  # The cached index is quick enough to try several.
_CROWDED = 300  # With more granules in a neighbourhood, counting whole boxes beats measuring each pair.


@dataclass(frozen=True)
class Labelled:
    """Granules that have labelled members, with the number of those in each class."""

    granules: Granules
    members: Tally
    cones: tuple[Tally, ...]
    """Their stored neighbours by class, themselves included."""

    @classmethod
    def among(cls, state: ModelState, some: Granules) -> Labelled:
        members, cones = counts.read(state, some, Classes.of(state))
        rows, members = members.where(members.columns > 0).compact()
        if len(rows) < len(some):
            some, cones = some.take(rows), tuple(cone.take(rows) for cone in cones)
        return cls(some, members, cones)

    @property
    def points(self) -> np.ndarray:
        return self.granules.points

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.members.totals(len(self.granules))


class Evidence(NamedTuple):
    """The objects that each of some rows is judged on, counted by class in each cone."""

    cones: Sequence[Tally]
    widened: np.ndarray
    is_lacking: np.ndarray
    """Whether one of the `Objections` holds, so that the row is deferred whatever its counts are."""

    @classmethod
    def plain(cls, cones: Sequence[Tally], height: int) -> Evidence:
        """Return the evidence of the plain rough-set answer, which neither widens nor objects."""
        return cls(cones, *np.zeros((2, height), bool))

    @classmethod
    def unwidened(cls, cones: Sequence[Tally], objections: Objections) -> Evidence:
        widened = np.zeros(len(objections.is_mostly_missing), bool)
        return cls(cones, widened, objections.apply(widened))

    @classmethod
    def widening(cls, own: Tally, nearest: Tally, min_neighbors: int, objections: Objections) -> Evidence:
        """Replace `own` by `nearest` for each row that has too few neighbours and meets no objection."""
        is_short = own.totals(len(objections.is_mostly_missing)) < min_neighbors
        is_lacking = objections.apply(is_short)
        widened = is_short & ~is_lacking
        return cls([own.only(~widened) + nearest.only(widened)], widened, is_lacking)


def chosen_min_neighbors(state: ModelState, given: int | None) -> int:
    """Return the number that a call gave, or else the model's own."""
    return whole(state.definition.min_neighbors if given is None else given, "min_neighbors", 0)


def objections_to(
    state: ModelState, points: np.ndarray, labelled: Labelled, min_neighbors: int, left_out: int = 0
) -> Objections:
    """Check the points. `left_out` is 1 if each is a labelled object that does not count as its own evidence."""
    definition = state.definition
    is_mostly_missing = eligibility.is_mostly_missing(definition, points)
    if not definition.widens:
        return Objections(False, is_mostly_missing, *np.zeros((2, len(points), 0), bool))
    return Objections(
        state.totals.labelled - left_out < min_neighbors,
        is_mostly_missing,
        eligibility.is_unseen(definition, points, labelled.points, labelled.sizes, left_out),
        eligibility.is_far(definition, points),
    )


def gather(state: ModelState, rows: Granules, min_neighbors: int) -> tuple[Evidence, Labelled]:
    """Return the evidence for new points, and labelled granules that include all those it comes from."""
    space = state.definition.space
    index = nearby.index_of(state, len(rows)) if len(rows) <= _FEW_ROWS else None
    if min_neighbors == 0 or not state.definition.widens:
        all_cones = range(space.relation.targets.cones)
        near = granules.read_near(state, rows) if index is None else nearby.related(state, rows, all_cones)
        labelled = Labelled.among(state, near)
        cones = neighbors(space, rows.points, labelled)
        if min_neighbors == 0:
            return Evidence.plain(cones, len(rows)), labelled
        return Evidence.unwidened(cones, objections_to(state, rows.points, labelled, min_neighbors)), labelled
    if space.indexed and len(rows) <= _FEW_ROWS and (found := _gather_nearby(state, rows, min_neighbors)):
        return found
    labelled = Labelled.among(state, nearby.everything(state))
    return _widened_among(state, rows.points, labelled, min_neighbors), labelled


def neighbors(space: Space, points: np.ndarray, labelled: Labelled) -> list[Tally]:
    """Count each point's labelled neighbours by class, in each cone."""
    if space.relation.partitions:
        distinct, rows = granules.of_points(points)
        found = labelled.granules.find(distinct)[rows]
        return [labelled.members.take(found[found >= 0]).spread(np.flatnonzero(found >= 0))]
    rule, (targets, sources) = space.rule, comparable(space, points, labelled.points)
    cones = (
        (PointSet(rule.transform(side, cone)) for side in (targets, sources))
        for cone in range(space.relation.targets.cones)
    )
    return [search(rule, xs, ys, labelled.members).sums for xs, ys in cones]


def nearest(space: Space, points: np.ndarray, labelled: Labelled, count: int) -> Tally:
    """Count each point's `count` nearest labelled objects by class, with any that tie for last."""
    return find_nearest(metric(space), points, labelled.points, _nearest_query(labelled, count)).rings[0]


def metric(space: Space) -> Metric:
    return space.relation.metric(space.attributes)


def comparable(space: Space, targets: np.ndarray, sources: np.ndarray) -> Sequence[np.ndarray]:
    """Return both sets of points with one coordinate for each attribute."""
    if space.width == len(space.attributes):
        return targets, sources
    return np.split(space.comparable(np.concatenate([targets, sources])), [len(targets)])


def _gather_nearby(state: ModelState, rows: Granules, min_neighbors: int) -> tuple[Evidence, Labelled] | None:
    """Gather from the granules near each row. Return None if one further away could change the answer."""
    space = state.definition.space
    for reach, near in _surroundings(state, rows, min_neighbors):
        labelled = Labelled.among(state, near)
        found = _widened_among(state, rows.points, labelled, min_neighbors)
        is_settled = ~found.is_lacking & ~found.widened
        if found.widened.any():
            in_ball = NearestQuery(0, labelled.members, radii=[reach / TIE_RULE**2])
            within = find_nearest(metric(space), rows.points, labelled.points, in_ball).rings[0].totals(len(rows))
            is_settled |= found.widened & (within >= min_neighbors)
        if is_settled.all():
            return found, labelled
    return None


def _surroundings(state: ModelState, rows: Granules, min_neighbors: int) -> Iterator[tuple[float, Granules]]:
    """Yield growing distances, each with granules that include the rows' neighbours and all within that distance."""
    space, index = state.definition.space, state.cache.points
    assert space.reach is not None
    radius = min(space.reach[~space.nominal], default=0.0)  # A ball of this radius fits in a neighbourhood's box.
    for times in [_BOX_REACH] if index is None else _BALL_REACHES:
        if not _excludes_mismatches(space, reach := times * radius):
            return
        if index is None:
            yield reach, granules.read_near(state, rows, times)
            continue
        rules = [
            Neighborhood(reach, metric(space).p).rule(space.attributes),
            *[space.rule] * (not space.relation.is_ball),
        ]
        near = nearby.within(index, rows, [(rule, 0) for rule in rules])
        if len(near) * state.totals.objects >= min_neighbors * state.totals.granules or times == _BALL_REACHES[-1]:
            yield reach, near


def _widened_among(state: ModelState, points: np.ndarray, labelled: Labelled, min_neighbors: int) -> Evidence:
    space = state.definition.space
    if radius := _radius_for_one_pass(state):
        query = _nearest_query(labelled, min_neighbors)._replace(radii=[radius])
        own, beyond = find_nearest(metric(space), points, labelled.points, query).rings
        wide = own + beyond
    else:
        (own,) = neighbors(space, points, labelled)
        short = np.flatnonzero(own.totals(len(points)) < min_neighbors)
        wide = nearest(space, points[short], labelled, min_neighbors).spread(short)
    return Evidence.widening(own, wide, min_neighbors, objections_to(state, points, labelled, min_neighbors))


def _nearest_query(labelled: Labelled, count: int) -> NearestQuery:
    return NearestQuery(min(count, int(labelled.sizes.sum())), labelled.members, TIE_RULE)


def _excludes_mismatches(space: Space, distance: float) -> bool:
    """Return whether every mismatch, which is a gap of 1, lies beyond the distance."""
    return distance < 1 or (space.relation.missing_matches_all and not space.nominal.any())


def _radius_for_one_pass(state: ModelState) -> float | None:
    """Return the radius if one search can find both the neighbours and the nearest objects, and is cheaper."""
    space, totals = state.definition.space, state.totals
    if not space.relation.is_ball or totals.pairs * totals.granules > _CROWDED * totals.objects**2:
        return None
    radius = (space.relation.tunable_radius or 0.0) * TIE_RULE
    return radius if radius > 1e-150 and _excludes_mismatches(space, radius) else None  # Smaller squares underflow.
