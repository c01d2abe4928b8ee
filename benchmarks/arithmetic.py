"""How close the kernel's inner loop comes to what the processor can do.

The limit is measured, not looked up: the same vector operations, on values that never leave the registers.
"""

import harness
import numba
import numpy as np

from rsdb.kernels import threads
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.rule import Rule, or_zero
from rsdb.kernels.simd import STRIP_BYTES, bits, load_strip
from rsdb.kernels.tally import Tally
from rsdb.relations.minkowski import squared

POINTS, ATTRIBUTES, STEPS = 16_384, 64, 20_000_000


@numba.njit
def in_registers(values, steps):
    """Subtract, multiply, drop NaN and add, once for each step and lane."""
    x, total, y = load_strip(values, 0), load_strip(values, 1), 0.0
    for _ in range(steps):
        gap = y - x
        total, y = total + or_zero(gap * gap), y + 1.0
    return bits(total <= 1.0)


def kernel_rate(rule, points):
    """Search between two sets of points, since within one each pair would be compared only once."""
    targets, sources = map(PointSet, points)
    weights = Tally.of(np.arange(POINTS), np.ones(POINTS, int))
    return POINTS**2 * ATTRIBUTES / harness.timed(lambda: search(rule, targets, sources, weights))


def main():
    threads.COUNT, lanes = 1, STRIP_BYTES // 8
    values = np.random.default_rng(0).random(2 * lanes)
    limit = STEPS * lanes / harness.timed(lambda: in_registers(values, STEPS))
    # With the budget at the median distance, no box and no early exit can spare a comparison.
    points, each = np.random.default_rng(0).random((2, POINTS, ATTRIBUTES)), np.ones(ATTRIBUTES)
    exact = kernel_rate(Rule(squared, each, ATTRIBUTES / 6, each), points)
    on_grid = kernel_rate(Rule(squared, each, ATTRIBUTES / 12, each, is_euclidean=True), points)
    harness.heading("The inner loop on one core", "Loop", "Attribute comparisons a second", "Share of the limit")
    harness.row("In registers, in doubles: the limit", f"{limit / 1e9:.1f} billion", "")
    harness.row("The kernel, in doubles", f"{exact / 1e9:.1f} billion", f"{exact / limit:.0%}")
    harness.row("The Euclidean prefilter, in 16-bit integers", f"{on_grid / 1e9:.1f} billion", "")


if __name__ == "__main__":
    main()
