"""One side of a radius search."""

from functools import cached_property

import numpy as np

from rsdb.kernels import grouping
lazy import rsdb.kernels.tree as trees

NO_PAIRS = np.empty((0, 2), np.int64)
_MOST_RANKS = 1 << 24  # Single precision tells so many whole numbers apart.


class PointSet:
    """Points that a rule has transformed, with a tree that is built when it is first needed."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.spatial_order: np.ndarray | slice = slice(None)
        """An order that keeps near points together, once a search has found one anyway."""

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, rows: np.ndarray) -> PointSet:
        """Return the given rows, which must ascend."""
        return self if len(rows) == len(self) else PointSet(self.points[rows])

    @cached_property
    def tree(self) -> trees.Tree:
        built = trees.build(self.points)
        self.spatial_order = built.order
        return trees.in_singles(built) if self.points.dtype == np.float32 else built


def ranked(points: np.ndarray) -> np.ndarray:
    """Return the values' ranks in single precision. An ordinal rule relates the same pairs on them, twice as fast."""
    return grouping.ranks(points).astype(np.float32, order="C") if len(points) <= _MOST_RANKS else points
