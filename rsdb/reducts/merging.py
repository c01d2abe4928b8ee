"""A probe on a few attributes, under which neighbourhoods are vast: each subset is searched on its own.

Many cases are then equal, and the tree takes the others a whole box at a time.
"""

import numpy as np

from rsdb.kernels import grouping
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import FEW_COLUMNS, Tally
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Bands, Probe
from rsdb.relations.base import FAR


def count(rule: Rule, probe: Probe, bands: Bands, targets: Cases, sources: Cases, counts: np.ndarray) -> None:
    """Fill `counts[variant, cone, band, target]`."""
    by_sameness = rule.is_symmetric and len(bands.of[0]) > FEW_COLUMNS
    for variant, subset in enumerate(probe.subsets()):
        own = rule._replace(parameters=rule.parameters[subset or [0]])
        ys = _points(sources, subset)
        xs = ys if targets is sources else _points(targets, subset)
        if by_sameness:
            cones = [_own_class_and_others(own, xs, ys, targets, sources)]
        else:
            cones = _neighbors(own, xs, ys, sources.places, sources.weights, len(bands.of))
        counts[variant] = bands.sort(cones, targets.places)


def _neighbors(
    rule: Rule, xs: np.ndarray, ys: np.ndarray, columns: np.ndarray, weights: np.ndarray, cones: int = 1
) -> list[Tally]:
    """In each cone: the weights of each target's neighbours, by the sources' columns."""
    sources, source_rows = _distinct(ys)
    targets, target_rows = (sources, source_rows) if xs is ys else _distinct(xs)
    merged, found = Tally.of(source_rows, columns, weights), []
    for sign in (1, -1)[:cones]:
        cloud = PointSet(sign * sources)
        found.append(
            search(rule, cloud if xs is ys else PointSet(sign * targets), cloud, merged).sums.take(target_rows)
        )
    return found


def _own_class_and_others(rule: Rule, xs: np.ndarray, ys: np.ndarray, targets: Cases, sources: Cases) -> Tally:
    """Where classes have no order, the other classes all count alike, and one of them can stand for the rest."""
    rows, one_column = np.arange(len(targets)), np.zeros(len(sources), np.int64)
    classed_ys = np.column_stack([ys, sources.places * FAR])
    classed_xs = classed_ys if xs is ys else np.column_stack([xs, targets.places * FAR])
    classed_rule = rule._replace(parameters=np.append(rule.parameters, rule.parameters[0]))
    everyone, own = (
        _neighbors(*job, one_column, sources.weights)[0].totals(len(rows))
        for job in ((rule, xs, ys), (classed_rule, classed_xs, classed_ys))
    )
    return Tally.of(rows, targets.places, own) + Tally.of(rows, np.where(targets.places == 1, 2, 1), everyone - own)


def _points(cases: Cases, subset: list[int]) -> np.ndarray:
    """On no attribute, all are one point."""
    return np.ascontiguousarray(cases.columns[subset].T) if subset else np.zeros((len(cases), 1))


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points, and the row of each among them."""
    first, rows = grouping.distinct(points, grouping.digests(points))
    return points[first], rows
