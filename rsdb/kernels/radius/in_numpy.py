"""Radius search in NumPy, which compares every pair. It takes the small jobs, which should not wait for Numba."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from rsdb.kernels.radius.job import RadiusJob
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import EMPTY, Tally

_PAIRS_PER_BLOCK = 1 << 15  # The running sums stay in the processor's cache.
_BLOCKS_PER_SUM = 16


def count(job: RadiusJob) -> tuple[Tally, Tally]:
    """Return the targets' sums and the sources'."""
    sums = converse = EMPTY
    for blocks in batched(
        related_pairs(job.rule, job.targets.points, job.sources.points), _BLOCKS_PER_SUM, strict=False
    ):
        pairs = np.concatenate(blocks)
        sums += job.weights.across(pairs)
        converse += EMPTY if job.back is EMPTY else job.back.across(pairs[:, ::-1])
        job.pair_buffer.add(pairs)
    return sums, converse


def related_pairs(rule: Rule, targets: np.ndarray, sources: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the pairs (target, source) in which the source is the target's neighbour, a block at a time."""
    by_target = len(targets) <= len(sources)  # The longer side runs along the fast axis.
    outer, inner = (targets, sources) if by_target else (sources, targets)
    for first in range(0, len(inner), _PAIRS_PER_BLOCK):
        columns = np.ascontiguousarray(inner[first : first + _PAIRS_PER_BLOCK].T)[:, None, :]
        step = _PAIRS_PER_BLOCK // columns.shape[2]
        for start in range(0, len(outer), step):
            block = outer[start : start + step].T[:, :, None]
            total = _penalties(rule, *((block, columns) if by_target else (columns, block)))
            near, far = np.divmod(np.flatnonzero(total <= rule.budget), columns.shape[2])
            yield np.column_stack([near + start, far + first] if by_target else [far + first, near + start])


def _penalties(rule: Rule, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Sum the penalties in attribute order, as the kernel does. Few pairs take several attributes at a time."""
    total = np.zeros(np.broadcast_shapes(x.shape[1:], y.shape[1:]))
    step = _PAIRS_PER_BLOCK // total.size
    with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
        for first in range(0, len(rule.parameters), step):
            some = slice(first, first + step)
            for penalty in rule.penalty(y[some] - x[some], rule.parameters[some, None, None]):
                total += penalty
    return total
