"""What a row is judged on: its labelled neighbours, or the nearest labelled objects where those are too few."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import Request, survey
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.tally import Tally
from rsdb.relations import Neighborhood
from rsdb.relations.base import TIE_RULE
from rsdb.settings.points import Space
from rsdb.state import granules
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_FEW_ROWS = 16  # These mostly need only the granules that DuckDB's indexes find near them,
_FIRST_REACH = 3  # within so many times the radius.
_CROWDED = 300  # With more granules in a neighbourhood, counting whole boxes beats measuring each pair.


@dataclass(frozen=True)
class Labelled:
    """Granules that have labelled members, and those members by class."""

    granules: Granules
    members: Tally
    cones: tuple[Tally, ...]
    """Their stored neighbours by class, themselves included."""

    @classmethod
    def among(cls, state: ModelState, some: Granules) -> Labelled:
        members, cones = granules.read_counts(state, some, Classes.of(state))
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
    """For each of some rows: the objects that it is judged on, by class, in each cone."""

    cones: Sequence[Tally]
    widened: np.ndarray
    stranded: np.ndarray
    """Has too few neighbours, and a category that no labelled object has, so that nothing is like it."""

    @classmethod
    def plain(cls, cones: Sequence[Tally], height: int) -> Evidence:
        return cls(cones, *np.zeros((2, height), bool))


def nearness(space: Space) -> Metric:
    """The distance by which a row is widened."""
    return Metric(space.nominal, getattr(space.relation, "p", 2))


def neighbors(space: Space, points: np.ndarray, labelled: Labelled) -> list[Tally]:
    """The points' labelled neighbours in each cone."""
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


def comparable(space: Space, targets: np.ndarray, sources: np.ndarray) -> Sequence[np.ndarray]:
    if space.width == len(space.attributes):
        return targets, sources
    return np.split(space.comparable(np.concatenate([targets, sources])), [len(targets)])


def gather(state: ModelState, rows: Granules, min_neighbors: int) -> tuple[Evidence, Labelled]:
    """The evidence for new points, and at least the granules that it comes from."""
    space = state.definition.space
    if min_neighbors == 0 or not space.relation.measures_distance:
        labelled = Labelled.among(state, granules.read_near(state, rows))
        return Evidence.plain(neighbors(space, rows.points, labelled), len(rows)), labelled
    reach = _radius(space) * _FIRST_REACH
    if space.indexed and len(rows) <= _FEW_ROWS and _bars_mismatches(space, reach):
        labelled = Labelled.among(state, granules.read_near(state, rows, _FIRST_REACH))
        found = _among(state, rows.points, labelled, min_neighbors)
        inside = Request(0, labelled.members, radii=[reach / TIE_RULE])
        within = survey(nearness(space), rows.points, labelled.points, inside).rings[0].totals(len(rows))
        is_settled = (within >= min_neighbors) | (~found.widened & (found.cones[0].totals(len(rows)) >= min_neighbors))
        if is_settled.all() and not found.stranded.any():  # Else the objects outside the boxes have a say.
            return found, labelled
    labelled = Labelled.among(state, granules.read_all(state))
    return _among(state, rows.points, labelled, min_neighbors), labelled


def _among(state: ModelState, points: np.ndarray, labelled: Labelled, min_neighbors: int) -> Evidence:
    space = state.definition.space
    if _is_one_pass(state):
        request = _nearest(labelled, min_neighbors)._replace(radii=[_radius(space)])
        own, beyond = survey(nearness(space), points, labelled.points, request).rings
        wide = own + beyond
    else:
        (own,) = neighbors(space, points, labelled)
        short = np.flatnonzero(own.totals(len(points)) < min_neighbors)
        wide = nearest(space, points[short], labelled, min_neighbors).spread(short)
    return widen(own, wide, min_neighbors, unseen(space, points, labelled))


def nearest(space: Space, points: np.ndarray, labelled: Labelled, count: int) -> Tally:
    """The classes of each point's `count` nearest labelled objects, with any that tie for last."""
    return survey(nearness(space), points, labelled.points, _nearest(labelled, count)).rings[0]


def widen(own: Tally, wide: Tally, min_neighbors: int, is_unseen: np.ndarray) -> Evidence:
    """Put `wide` in the place of `own` for the rows that have too few neighbours, and no unseen category."""
    height, is_strange = len(is_unseen), is_unseen.any(axis=1)
    short = own.totals(height) < min_neighbors
    widened = short & ~is_strange & (wide.totals(height) > 0)
    return Evidence([own.only(~widened) + wide.only(widened)], widened, short & is_strange)


def unseen(space: Space, points: np.ndarray, labelled: Labelled, besides: int = 0) -> np.ndarray:
    """[row, nominal attribute]: whether no labelled object has that category, `besides` so many."""
    coordinates = np.flatnonzero(space.nominal)
    result = np.zeros((len(points), len(coordinates)), bool)
    for number, coordinate in enumerate(coordinates):
        codes, held = points[:, coordinate], labelled.points[:, coordinate]
        rows, present = np.flatnonzero(np.isfinite(codes)), np.isfinite(held)
        holders = np.append(np.bincount(held[present].astype(int), labelled.sizes[present]), 0)
        result[rows, number] = holders[np.clip(codes[rows].astype(int), -1, len(holders) - 1)] <= besides
    return result


def _nearest(labelled: Labelled, count: int) -> Request:
    return Request(min(count, int(labelled.sizes.sum())), labelled.members, TIE_RULE)


def _radius(space: Space) -> float:
    return getattr(space.relation, "radius", 0.0) * TIE_RULE


def _bars_mismatches(space: Space, distance: float) -> bool:
    """Whether no mismatch, which is a gap of 1, is within that distance."""
    return distance < 1 or (space.relation.missing_matches_all and not space.nominal.any())


def _is_one_pass(state: ModelState) -> bool:
    """Whether the neighbours are just the objects within the radius by `nearness`, and few enough to measure."""
    space, totals = state.definition.space, state.totals
    if not isinstance(space.relation, Neighborhood) or totals.pairs * totals.granules > _CROWDED * totals.objects**2:
        return False
    return _radius(space) > 1e-150 and _bars_mismatches(space, _radius(space))  # Smaller squares underflow.
