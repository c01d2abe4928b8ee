"""A probe on a few attributes, under which neighbourhoods are vast: each subset is searched on its own.

Many cases are then equal, and the tree takes the others a whole box at a time.
"""

import numpy as np

from rsdb.kernels import grouping
from rsdb.kernels.job import Cloud
from rsdb.kernels.rule import Rule
from rsdb.kernels.search import search
from rsdb.kernels.tally import Tally
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Bands, Probe


def count(rule: Rule, probe: Probe, bands: Bands, targets: Cases, sources: Cases, counts: np.ndarray) -> None:
    """Fill `counts[variant, cone, band, target]`."""
    for variant, subset in enumerate(probe.subsets()):
        ys, source_rows = _distinct(sources, subset)
        xs, target_rows = (ys, source_rows) if targets is sources else _distinct(targets, subset)
        own = rule._replace(parameters=rule.parameters[subset or [0]])
        weights, cones = Tally.of(source_rows, sources.places, sources.weights), []
        for sign in (1, -1)[: len(bands.of)]:
            cloud = Cloud(sign * ys)
            cones.append(search(own, cloud if xs is ys else Cloud(sign * xs), cloud, weights).sums.take(target_rows))
        counts[variant] = bands.sort(cones, targets.places)


def _distinct(cases: Cases, subset: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points on the subset, and each case's among them. On no attribute, all are one point."""
    points = np.ascontiguousarray(cases.columns[subset].T) if subset else np.zeros((len(cases), 1))
    first, rows = grouping.distinct(points, grouping.digests(points))
    return points[first], rows
