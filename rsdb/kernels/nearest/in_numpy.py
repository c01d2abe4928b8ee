"""Nearest search in NumPy, which measures every pair."""

from collections.abc import Iterator

import numpy as np

from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest.query import NearestQuery, NearestResult

_GAPS_PER_BLOCK = 1 << 17


def find(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, caps: np.ndarray, query: NearestQuery
) -> Iterator[NearestResult]:
    """Yield the answers for one block of targets at a time."""
    count, weights, slack, radii = query
    columns, step = np.ascontiguousarray(sources.T), _GAPS_PER_BLOCK // sources.size + 1
    totals = np.ones(len(sources), np.int64) if weights is None else weights.totals(len(sources))
    for start in range(0, len(targets), step):
        distances = metric.lengths(metric.gaps(targets[start : start + step], columns, caps))
        nearest = np.minimum(_smallest(distances, totals, count), metric.horizon)
        if weights is None:
            yield NearestResult(nearest, [])
            continue
        bounds = np.maximum(nearest[:, -1:] * slack if count else -1, max(radii, default=-1))
        pairs = np.argwhere(distances <= bounds)
        ring = np.searchsorted(radii, distances[pairs[:, 0], pairs[:, 1]])
        rings = [weights.across(pairs[ring == number]).shifted(start) for number in range(len(radii) + 1)]
        yield NearestResult(nearest[:, :0], rings)


def _smallest(distances: np.ndarray, repeats: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` smallest of each row in order, where each column counts `repeats` times."""
    few = np.argpartition(distances, min(count, len(repeats)) - 1, axis=1)[:, :count]
    few = np.take_along_axis(few, np.take_along_axis(distances, few, 1).argsort(axis=1), 1)
    padded = np.pad(np.take_along_axis(distances, few, 1), ((0, 0), (0, 1)), constant_values=np.inf)
    ends = np.pad(np.minimum(repeats[few].cumsum(axis=1), count), ((0, 0), (0, 1)), constant_values=count)
    return np.repeat(padded, np.diff(ends, prepend=0).ravel()).reshape(len(distances), count)
