"""The search of a `PointIndex` as a kernel.

Each point goes down the levels by itself: branches, then leaves, then points. One vector pass bounds the
penalty between it and the 64 boxes of a block, and a stored point counts as a box of no size.
"""

from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

from rsdb.kernels.compiler import call, kernel
from rsdb.kernels.rule import Penalty, Rule, or_zero
from rsdb.kernels.simd import WIDTH, bits, load_strip, low_bits, lowest_bit, strip_width, zero_strip


def search(
    rule: Rule, sign: float, points: np.ndarray, levels: list[tuple[np.ndarray, np.ndarray]], size: int
) -> tuple[np.ndarray, int]:
    """Return the positions that are related to any of the points, and the number of points compared."""
    masks = np.zeros(-(-size // WIDTH), np.int64)
    arrays = (np.require(each, np.float64, ["C", "W"]) for each in (points, rule.stretch, rule.parameters))
    compared = call(_searcher(rule.penalty), *arrays, float(rule.budget), sign, tuple(levels), size, masks)
    leaves = np.flatnonzero(masks)
    near, lanes = np.nonzero(np.unpackbits(masks[leaves].view(np.uint8), bitorder="little").reshape(-1, WIDTH))
    return leaves[near] * WIDTH + lanes, compared


@cache
def _searcher(penalty: Penalty) -> Any:
    register_jitable(penalty)

    def mark_related(
        points: np.ndarray,
        stretch: np.ndarray,
        parameters: np.ndarray,
        budget: float,
        sign: float,
        levels: Any,
        size: int,
        masks: np.ndarray,
    ) -> int:
        width, compared = len(parameters), 0
        strip, strips = strip_width(points), WIDTH // strip_width(points)

        def near(point: int, level: int, block: int, count: int) -> int:
            """Return the mask of a block's boxes that may hold a neighbour. The level has `count` boxes."""
            (lows, highs), chosen = levels[level], 0
            for part in range(strips):
                total, first = zero_strip(points), block * width * strips + part
                for j in range(width):
                    x, at = points[point, j], first + j * strips
                    gap = or_zero(load_strip(lows, at) * stretch[j] - x) - or_zero(
                        x - load_strip(highs, at) * stretch[j]
                    )
                    total = total + penalty(gap * sign, parameters[j])
                chosen |= bits(total <= budget) << part * strip
            return chosen & low_bits(min(count - block * WIDTH, WIDTH))

        branch_count = -(-len(masks) // WIDTH)
        for point in range(len(points)):
            for top in range(-(-branch_count // WIDTH)):
                branches = near(point, 0, top, branch_count)
                while branches:
                    branch = top * WIDTH + lowest_bit(branches)
                    branches &= branches - 1
                    leaves = near(point, 1, branch, len(masks))
                    while leaves:
                        leaf = branch * WIDTH + lowest_bit(leaves)
                        leaves &= leaves - 1
                        masks[leaf] |= near(point, 2, leaf, size)
                        compared += WIDTH
        return compared

    return kernel(mark_related, penalty)
