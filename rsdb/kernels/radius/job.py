"""The input of a radius search, which is the same for every backend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsdb.kernels import cluster, dispatch
from rsdb.kernels.point_set import NO_PAIRS, PointSet, ranked
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import Tally
lazy from rsdb.kernels.tree import Tree


class PairBuffer:
    """Related pairs, which are kept until there are more than `room`."""

    def __init__(self, room: int) -> None:
        self.room, self._blocks = room, [NO_PAIRS]

    def add(self, pairs: np.ndarray | None) -> None:
        """Add some pairs. None stands for more than there is room for."""
        self.room = -1 if pairs is None else self.room - len(pairs)
        self._blocks.append(NO_PAIRS if pairs is None else pairs)
        if self.room < 0:
            self._blocks.clear()

    def pairs(self) -> np.ndarray | None:
        return np.concatenate(self._blocks) if self.room >= 0 else None


@dataclass(frozen=True)
class RadiusJob:
    """The arguments of `search`."""

    rule: Rule
    targets: PointSet
    sources: PointSet
    weights: Tally
    back: Tally
    pair_buffer: PairBuffer

    @property
    def work(self) -> int:
        return dispatch.work_of(len(self.targets) * len(self.sources), len(self.rule.parameters))

    @cached_property
    def is_self_join(self) -> bool:
        """Whether the job is a symmetric self-join, so that half of the pairs will do, each counted both ways."""
        return self.rule.is_symmetric and self.targets is self.sources and not self.back

    @cached_property
    def trees(self) -> tuple[Tree, Tree]:
        """The trees of the targets and of the sources. Under an ordinal rule, they hold ranks."""
        sides = [self.targets] if self.targets is self.sources else [self.targets, self.sources]
        if self.rule.is_ordinal and self.targets.points.dtype != np.float32:
            ranks = ranked(np.concatenate([side.points for side in sides]))
            sides = list(map(PointSet, np.split(ranks, [len(self.targets)])[: len(sides)]))
        return sides[0].tree, sides[-1].tree

    def for_cluster(self) -> cluster.Search:
        return cluster.Search(*self.trees, self._is_near, self.is_self_join, adds_whole_leaves=True)

    def _is_near(self, gaps: np.ndarray) -> np.ndarray:
        """Return whether each row of gaps is within the budget. The sums run in the kernel's order."""
        return self.rule.penalty(gaps, self.rule.parameters).cumsum(axis=1)[:, -1] <= self.rule.budget
