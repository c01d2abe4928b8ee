"""Radii drawn from the data, such as the one at which the median object has about 10 neighbours."""

import math
from collections.abc import Sequence

import numpy as np

from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import Request, survey
from rsdb.relations.base import FAR

NEIGHBORS = 10
WITHOUT_EVIDENCE = 0.15  # Where no two objects can be related at any radius.
_SAMPLE = 128
_SEED = 0
_ENOUGH = 2 / 3
_LARGE = 10_000  # Counting the neighbours of more objects takes the compiled kernel.


def least_radius(nominal: np.ndarray, p: float, spared: int = 0) -> Metric:
    """The distance that is the least radius at which two points are related."""
    return Metric(nominal, p, mismatch=FAR, spared=spared, horizon=FAR / 2)


def pick_radius(points: np.ndarray, nominal: np.ndarray, p: float) -> float:
    radii = radii_with(points, least_radius(nominal, p), [NEIGHBORS])
    return radii[0] if radii else WITHOUT_EVIDENCE


def radii_with(points: np.ndarray, metric: Metric, neighbors: Sequence[int]) -> list[float]:
    """For each number, the median over a seeded sample of the distance that reaches so many other objects.

    Where nominal values deny that many to a good part of the objects, the median could only be met at a
    radius that takes in everything. Each of those then counts with the farthest object that it can reach.
    """
    sample = np.random.default_rng(_SEED).choice(len(points), min(_SAMPLE, len(points)), replace=False)
    distances = survey(metric, points[sample], points, Request(max(neighbors) + 1), len(points) > _LARGE).distances
    others = (distances < metric.horizon).sum(axis=1) - 1
    rows, radii = np.flatnonzero(others > 0), []
    for number in neighbors if len(rows) else ():
        is_attainable = (others >= number).mean() >= _ENOUGH
        reaches = distances[:, number] if is_attainable else distances[rows, np.minimum(number, others[rows])]
        radii.append(_rounded_up(float(np.median(reaches))))
    return radii


def _rounded_up(radius: float) -> float:
    """To four digits, for people to read and type."""
    if radius == 0:
        return 0.0
    places = 3 - math.floor(math.log10(radius))
    return round(math.ceil(radius * 10**places - 1e-6) / 10**places, places)
