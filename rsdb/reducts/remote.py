"""A probe on a cluster: the compiled kernel on each pair of blocks that can hold a related pair."""

from functools import partial

import numpy as np

from rsdb.kernels import cluster
from rsdb.kernels.rule import Penalty
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Plan


def count(
    workers: cluster.Cluster,
    penalty: Penalty,
    plan: Plan,
    targets: Cases,
    sources: Cases,
    bands: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts[variant, cone, band, target]`."""
    x_rows, y_rows = (cluster.blocks(side.columns[plan.base].T) for side in (targets, sources))
    xs, ys = [targets.take(rows) for rows in x_rows], [sources.take(rows) for rows in y_rows]
    near = np.zeros((len(xs), len(ys)), bool)
    for sign in (1, -1)[: len(bands)]:
        x_points, y_points = ([sign * block.columns[plan.base].T for block in side] for side in (xs, ys))
        for i, least in enumerate(cluster.least_penalties(penalty, plan.parameters[plan.base], x_points, y_points)):
            kept = np.sort(least, axis=1)[:, : len(plan.base) - plan.dropping]  # A variant may drop the largest.
            near[i] |= kept.sum(axis=1) * (1 - 1e-12) <= plan.budget
    task = partial(_count_blocks, penalty, plan, bands, counts.shape[:-1])
    for i, _, sums in workers.over_pairs(task, xs, ys, np.argwhere(near)):
        counts[..., x_rows[i]] += sums


def _count_blocks(
    penalty: Penalty, plan: Plan, bands: np.ndarray, shape: tuple[int, ...], targets: Cases, sources: Cases
) -> np.ndarray:
    from rsdb.reducts import compiled

    counts = np.zeros((*shape, len(targets)), np.int32)
    compiled.count(penalty, plan, targets, sources, bands, counts)
    return counts
