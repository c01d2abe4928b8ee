"""Counts under subsets of a few attributes, where neighbourhoods are vast. Each subset gets its own radius search.

Many groups are then equal and are merged, and the tree counts the others a whole box at a time.
"""

import numpy as np

from rsdb.kernels import grouping
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.rule import FAR, Rule
from rsdb.kernels.subsets.inputs import Buckets, Groups, SubsetFamily
from rsdb.kernels.tally import FEW_COLUMNS, Tally


def count(
    rule: Rule, family: SubsetFamily, buckets: Buckets, targets: Groups, sources: Groups, counts: np.ndarray
) -> None:
    """Fill `counts[variant, cone, bucket, target]`."""
    merges_other_classes = rule.is_symmetric and len(buckets.of[0]) > FEW_COLUMNS
    for variant, subset in enumerate(family.subsets()):
        own = rule._replace(parameters=rule.parameters[subset or [0]])
        ys = _points(sources, subset)
        xs = ys if targets is sources else _points(targets, subset)
        if merges_other_classes:
            cones = [_own_class_and_others(own, xs, ys, targets, sources)]
        else:
            cones = _neighbors(own, xs, ys, sources.class_indexes, sources.weights, len(buckets.of))
        counts[variant] = buckets.from_classes(cones, targets.class_indexes)


def _neighbors(
    rule: Rule, xs: np.ndarray, ys: np.ndarray, columns: np.ndarray, weights: np.ndarray, cones: int = 1
) -> list[Tally]:
    """For each cone, sum the weights of each target's neighbours, by the sources' columns."""
    sources, source_rows = _distinct(ys)
    targets, target_rows = (sources, source_rows) if xs is ys else _distinct(xs)
    merged, found = Tally.of(source_rows, columns, weights), []
    for sign in (1, -1)[:cones]:
        points = PointSet(sign * sources)
        sums = search(rule, points if xs is ys else PointSet(sign * targets), points, merged).sums
        found.append(sums.take(target_rows))
    return found


def _own_class_and_others(rule: Rule, xs: np.ndarray, ys: np.ndarray, targets: Groups, sources: Groups) -> Tally:
    """Count each target's own class, and all other classes as one. Classes without an order count alike."""
    rows, one_column = np.arange(len(targets)), np.zeros(len(sources), np.int64)
    classed_ys = np.column_stack([ys, sources.class_indexes * FAR])
    classed_xs = classed_ys if xs is ys else np.column_stack([xs, targets.class_indexes * FAR])
    classed_rule = rule._replace(parameters=np.append(rule.parameters, rule.parameters[0]))
    everyone, own = (
        _neighbors(*job, one_column, sources.weights)[0].totals(len(rows))
        for job in ((rule, xs, ys), (classed_rule, classed_xs, classed_ys))
    )
    return Tally.of(rows, targets.class_indexes, own) + Tally.of(
        rows, np.where(targets.class_indexes == 1, 2, 1), everyone - own
    )


def _points(groups: Groups, subset: list[int]) -> np.ndarray:
    """Return the groups' points on a subset. On the empty subset, all are the same point."""
    return np.ascontiguousarray(groups.columns[subset].T) if subset else np.zeros((len(groups), 1))


def _distinct(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct points, and the row of each among them."""
    first, rows = grouping.distinct(points, grouping.digests(points))
    return points[first], rows
