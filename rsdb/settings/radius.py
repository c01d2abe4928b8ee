"""Draws radii from the data, such as the one at which the median object has about 10 neighbours."""

import math
from collections.abc import Sequence

import numpy as np

from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import NearestQuery, find_nearest
from rsdb.relations import Attribute, Relation
from rsdb.relations.base import least_radius

NEIGHBORS = 10
WITHOUT_EVIDENCE = 0.15  # Where no two objects can be related at any radius.
_SAMPLE = 128
_SEED = 0
_ENOUGH = 2 / 3
_LARGE = 10_000  # Counting the neighbours of more objects takes the compiled kernel.


def pick_radius(points: np.ndarray, relation: Relation, attributes: Sequence[Attribute]) -> float:
    """Return the default radius of a relation on these points."""
    metric = relation.radius_metric(attributes) or least_radius(attributes, relation.metric(attributes).p)
    radii = radii_with(points, metric, [NEIGHBORS])
    return radii[0] if radii else WITHOUT_EVIDENCE


def radii_with(points: np.ndarray, metric: Metric, neighbors: Sequence[int]) -> list[float]:
    """For each number of neighbours, return the median radius at which a sampled object has so many.

    Nominal values can deny that many neighbours to a good part of the objects. The median would then be a radius that
    takes in everything, so each of those objects counts with the farthest neighbour that it can have.
    """
    sample = np.random.default_rng(_SEED).choice(len(points), min(_SAMPLE, len(points)), replace=False)
    query = NearestQuery(max(neighbors) + 1)
    distances = find_nearest(metric, points[sample], points, query, len(points) > _LARGE).distances
    others = (distances < metric.horizon).sum(axis=1) - 1
    rows, radii = np.flatnonzero(others > 0), []
    for number in neighbors if len(rows) else ():
        is_attainable = (others >= number).mean() >= _ENOUGH
        reaches = distances[:, number] if is_attainable else distances[rows, np.minimum(number, others[rows])]
        radii.append(_rounded_up(float(np.median(reaches))))
    return radii


def _rounded_up(radius: float) -> float:
    """Round up to four digits, which people can read and type."""
    if radius == 0:
        return 0.0
    decimals = 3 - math.floor(math.log10(radius))
    return round(math.ceil(radius * 10**decimals - 1e-6) / 10**decimals, decimals)
