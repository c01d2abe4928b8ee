"""Nearest search in the compiled kernel. Both sides become trees, and the cores share the targets' leaves."""

from functools import partial

import numpy as np

from rsdb.kernels import prefilters, threads, tree
from rsdb.kernels.compiler import call
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest.kernel import SweepSettings, sweep
from rsdb.kernels.nearest.query import NearestQuery, NearestResult
from rsdb.kernels.tally import Tally
from rsdb.kernels.tree import LEAF

_FEWEST_TO_SORT = 400  # For fewer targets, sorting the sources into a tree costs more than it saves.


def find(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, caps: np.ndarray, query: NearestQuery, work: int
) -> NearestResult:
    count, weights, slack, radii = query
    xs, ys = threads.in_threads(partial(tree.build, sort=len(targets) >= _FEWEST_TO_SORT), [targets, sources])
    if weights is None:
        rings, columns, weights = 0, 0, Tally(np.arange(len(sources)), *np.repeat([[0], [1]], len(sources), axis=1))
    else:
        rings, columns, weights = len(radii) + 1, weights.shape[1], weights.take(ys.order)
    settings = SweepSettings(
        caps, float(metric.mismatch), float(metric.p), int(metric.spared), float(slack), np.array(radii, float)
    )
    grid = prefilters.quantize(xs, ys, metric.p == 2 and bool(np.isinf(caps).all()))
    nominal = prefilters.nominal_bytes(xs, caps), prefilters.nominal_bytes(ys, caps)
    constants = xs, ys, weights.compressed(len(sources)), grid, nominal, settings

    def run(leaves: range) -> NearestResult:
        height, room = min(len(leaves) * LEAF, len(targets) - leaves.start * LEAF), 1 << 15
        while True:
            heaps, sums = np.full((height, count), metric.horizon), np.zeros((rings, height, columns), np.int32)
            if call(sweep, *constants, leaves.start, heaps, sums, np.empty(room, np.int64), np.empty(room)):
                tallies = [Tally.dense(ring).shifted(leaves.start * LEAF) for ring in sums]
                return NearestResult(np.sort(heaps[:, : 0 if rings else count], axis=1), tallies)
            room *= 8

    run(range(0))  # Any compiling happens here, where Ctrl-C can stop it.
    parts = threads.map_leaves(run, len(xs.points), work, LEAF * (rings * columns + count), "Finding nearest objects")
    found, positions = NearestResult.stack(list(parts)), xs.positions()
    return NearestResult(found.distances[positions], [ring.take(positions) for ring in found.rings])
