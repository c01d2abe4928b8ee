"""Nearest search: find each target's nearest sources, and count those within several radii."""

import numpy as np

from rsdb.kernels import dispatch
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import in_numpy
from rsdb.kernels.nearest.query import NearestQuery, NearestResult
from rsdb.kernels.tally import EMPTY
lazy import rsdb.kernels.nearest.compiled as compiled

_NUMPY_PASSES = 4  # A distance takes NumPy more passes over an array than a rule does.


def find_nearest(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, query: NearestQuery, is_large: bool = False
) -> NearestResult:
    """Answer the query for each target. Each pair is measured at most once, however many radii there are.

    `is_large` says that this search is part of a job which has to wait for Numba anyway.
    """
    if len(targets) == 0 or len(sources) == 0:
        return NearestResult(np.full((len(targets), query.k), metric.horizon), [EMPTY] * (len(query.radii) + 1))
    work = len(targets) * len(sources) * (targets.shape[1] + 2)
    if dispatch.use_compiled("nearest", work * _NUMPY_PASSES, np.inf if is_large else None):
        return compiled.find(metric, *metric.transform(targets, sources), query, work)
    return NearestResult.stack(list(in_numpy.find(metric, *metric.transform(targets, sources), query)))
