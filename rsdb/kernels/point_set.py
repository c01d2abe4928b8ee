"""What a search is given, whichever way it then counts."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rsdb.kernels import grouping
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import Tally

if TYPE_CHECKING:
    from rsdb.kernels.tree import Tree

NO_PAIRS = np.empty((0, 2), np.int64)
_WORK_PER_PAIR = 4
_MOST_RANKS = 1 << 24  # That single precision tells apart.


class PointSet:
    """Points as a rule has placed them, with a tree that is built when it is first needed."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.spatial_order: np.ndarray | slice = slice(None)
        """An order that keeps near points together, once a search has found one anyway."""

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, rows: np.ndarray) -> PointSet:
        """The given rows, which ascend."""
        return self if len(rows) == len(self) else PointSet(self.points[rows])

    @cached_property
    def tree(self) -> Tree:
        from rsdb.kernels import tree

        built = tree.build(self.points)
        self.spatial_order = built.order
        return tree.in_singles(built) if self.points.dtype == np.float32 else built


def ranked(points: np.ndarray) -> np.ndarray:
    """Points on which an ordinal rule gives the same, at twice the speed. Spares each search the ranking."""
    return grouping.ranks(points).astype(np.float32, order="C") if len(points) <= _MOST_RANKS else points


class PairBuffer:
    """Pairs, kept until they outgrow their room."""

    def __init__(self, room: int) -> None:
        self.room, self._blocks = room, [NO_PAIRS]

    def add(self, pairs: np.ndarray | None) -> None:
        """None stands for more than there is room for."""
        self.room = -1 if pairs is None else self.room - len(pairs)
        self._blocks.append(NO_PAIRS if pairs is None else pairs)
        if self.room < 0:
            self._blocks.clear()

    def pairs(self) -> np.ndarray | None:
        return np.concatenate(self._blocks) if self.room >= 0 else None


class Job(NamedTuple):
    rule: Rule
    targets: PointSet
    sources: PointSet
    weights: Tally
    back: Tally
    pair_buffer: PairBuffer

    @property
    def work(self) -> int:
        """In comparisons of one attribute, each about a nanosecond in NumPy."""
        return len(self.targets) * len(self.sources) * (len(self.rule.parameters) + _WORK_PER_PAIR)

    @property
    def is_mirror(self) -> bool:
        """Whether half of the pairs will do, each counted both ways."""
        return self.rule.is_symmetric and self.targets is self.sources and not self.back
