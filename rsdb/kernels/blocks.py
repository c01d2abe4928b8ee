"""A rule on every pair, in NumPy. For small jobs, which should never wait for a compiler."""

from collections.abc import Iterator

import numpy as np

from rsdb.kernels.rule import Rule

_PAIRS_PER_BLOCK = 1 << 16  # The running sums stay in the processor's cache.


def related(rule: Rule, targets: np.ndarray, sources: np.ndarray) -> Iterator[np.ndarray]:
    """The pairs (target, source) in which the source is the target's neighbour, a block at a time."""
    by_target = len(targets) <= len(sources)  # The longer side runs along the fast axis.
    outer, inner = (targets, sources) if by_target else (sources, targets)
    columns = np.ascontiguousarray(inner.T)
    step = _PAIRS_PER_BLOCK // max(len(inner), 1) + 1
    for start in range(0, len(outer), step):
        block = outer[start : start + step]
        total = np.zeros((len(block), len(inner)))
        with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
            for j, parameter in enumerate(rule.parameters):
                gap = columns[j] - block[:, j, None] if by_target else block[:, j, None] - columns[j]
                total += rule.penalty(gap, parameter)
        near, far = np.divmod(np.flatnonzero(total <= rule.budget), len(inner))
        yield np.column_stack([near + start, far] if by_target else [far, near + start])
