"""Counts under subsets where only equal objects are related, without looking at any pair.

A subset splits the groups into blocks, and a group's neighbours are its block. Adding an attribute refines the
blocks. To drop each attribute in turn, the partitions by the attributes before it and after it are intersected.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rsdb.kernels.subsets.inputs import Groups, SubsetFamily

_WIDEST = 1 << 31  # So that two partitions' numbers fit in one integer.
_SLOTS_PER_GROUP = 8  # A table with more empty slots than this is slower than sorting.
_SMALL_CODES = 1 << 15
_CELLS_PER_BLOCK = 1 << 15


class Partition(NamedTuple):
    """Each group's block, as a number below `span`. Not every number need be used."""

    blocks: np.ndarray
    span: int

    @classmethod
    def by(cls, codes: np.ndarray) -> Partition:
        return cls(codes, int(codes.max()) + 1)

    def meet(self, other: Partition) -> Partition:
        """Return the blocks on which both agree."""
        a, b = self.within(_WIDEST), other.within(_WIDEST)
        blocks = a.blocks * b.span
        blocks += b.blocks
        return Partition(blocks, a.span * b.span)

    def within(self, span: int) -> Partition:
        """Renumber the blocks, if their numbers run past `span`."""
        if self.span <= span:
            return self
        if self.span <= _SLOTS_PER_GROUP * len(self.blocks):
            used = np.zeros(self.span, bool)
            used[self.blocks] = True
            return Partition.by((np.cumsum(used) - 1)[self.blocks])
        return Partition.by(np.unique(self.blocks, return_inverse=True)[1])


def coded(groups: Groups) -> Groups:
    """Return the groups with each attribute's values as small whole numbers from 0."""
    with np.errstate(invalid="ignore"):
        codes: np.ndarray = groups.columns.astype(np.int16 if len(groups) < _SMALL_CODES else np.int32)
    if len(groups):
        lowest = codes.min(axis=1)
        is_whole, spans = (codes == groups.columns).all(axis=1), codes.max(axis=1).astype(np.int64) - lowest + 1
        codes -= lowest[:, None]
        for attribute in np.flatnonzero(~is_whole | (spans > _SMALL_CODES)):
            codes[attribute] = np.unique(groups.columns[attribute], return_inverse=True)[1]
        for attribute in np.flatnonzero(is_whole & (spans > 3) & (spans <= _SMALL_CODES)):
            codes[attribute] = Partition.by(codes[attribute].astype(np.int64)).within(0).blocks
    return replace(groups, columns=codes.astype(np.int8) if codes.max(initial=0) < 128 else codes)


def count(family: SubsetFamily, groups: Groups, counts: np.ndarray) -> None:
    """Fill `counts[variant, bucket, group]`. The last bucket gets the conflicts, and any before it the support."""
    blocks = _Blocks(groups)
    if not family.dropping:
        base = blocks.by(family.base).within(0)
        blocks.count(base, counts[:1])
        return blocks.count_refined(base, np.array(family.toggled, np.int64), counts[1:])
    heads = list(accumulate(family.base, blocks.refined, initial=blocks.by(())))
    tails = list(accumulate(family.base[::-1], blocks.refined, initial=blocks.by(())))[::-1]
    blocks.count(heads[-1], counts[:1])
    position = {attribute: before for before, attribute in enumerate(family.base)}
    for variant, attribute in enumerate(family.toggled, 1):
        blocks.count(heads[position[attribute]].meet(tails[position[attribute] + 1]), counts[variant, None])


class _Blocks:
    """Partitions of some groups, and the classes in their blocks."""

    def __init__(self, groups: Groups) -> None:
        self.codes, self.spans = groups.columns, groups.columns.max(axis=1).astype(np.int64) + 1
        self.weights = None if (groups.weights == 1).all() else groups.weights.astype(float)
        self.classes = Partition.by(groups.class_indexes - groups.class_indexes.min())
        self.size, self.room = len(groups), _SLOTS_PER_GROUP * len(groups) + 1024

    def by(self, attributes: Sequence[int]) -> Partition:
        return reduce(self.refined, attributes, Partition(np.zeros(self.size, np.int64), 1))

    def refined(self, blocks: Partition, attribute: int) -> Partition:
        return blocks.meet(Partition(self.codes[attribute], int(self.spans[attribute]))).within(_WIDEST)

    def count(self, blocks: Partition, counts: np.ndarray) -> None:
        blocks = blocks.within(max(self.room // self.classes.span, self.size))
        cells = self.classes.meet(blocks)
        if cells.span <= self.room:
            return self._count_cells(cells.blocks[None], cells.span // self.classes.span, counts)
        cells = cells.within(0)  # Many classes, of which each block has few.
        support, size = (np.bincount(each.blocks, self.weights)[each.blocks] for each in (cells, blocks))
        counts[0, :-1], counts[0, -1] = support, size - support

    def count_refined(self, base: Partition, attributes: np.ndarray, counts: np.ndarray) -> None:
        """Count the base with each attribute added. Several are taken at a time, where their tables are small."""
        cells, step = self.classes.meet(base), _CELLS_PER_BLOCK // self.size + 1
        for first in range(0, len(attributes), step):
            some = attributes[first : first + step]
            span = int(self.spans[some].max())
            if cells.span * span <= self.room:
                finer = cells.blocks * span + np.arange(0, len(some))[:, None] * (cells.span * span)
                finer += self.codes[some]
                self._count_cells(finer, base.span * span, counts[first : first + step])
            else:
                for variant, attribute in enumerate(some, first):
                    self.count(self.refined(base, attribute), counts[variant, None])

    def _count_cells(self, cells: np.ndarray, span: int, counts: np.ndarray) -> None:
        """Count from `cells[variant, group]`, which is the group's cell in a table of [variant, class, block]."""
        shape = len(cells), self.classes.span, span
        weights = None if self.weights is None else np.tile(self.weights, len(cells))
        support = np.bincount(cells.ravel(), weights, math.prod(shape)).astype(np.int32).reshape(shape)
        conflicts = support.sum(axis=1, dtype=np.int32, keepdims=True) - support
        for bucket, table in zip(counts.swapaxes(0, 1)[::-1], (conflicts, support), strict=False):
            table.take(cells, out=bucket, mode="clip")  # The default mode copies first.
