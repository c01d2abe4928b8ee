"""A probe where only equal objects are related: blocks are refined, and no pair is looked at."""

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Probe

_WIDEST = 1 << 31  # So that two partitions' numbers fit in one integer.
_SLOTS_PER_CASE = 8  # A table with more empty slots than this is slower than sorting.
_SMALL_CODES = 1 << 15


class Partition(NamedTuple):
    """Each case's block, as a number below `span`. Not every number need be used."""

    blocks: np.ndarray
    span: int

    @classmethod
    def by(cls, codes: np.ndarray) -> "Partition":
        return cls(codes, int(codes.max()) + 1)

    def meet(self, other: "Partition") -> "Partition":
        """The blocks on which both agree."""
        a, b = self.within(_WIDEST), other.within(_WIDEST)
        blocks = a.blocks * b.span
        blocks += b.blocks
        return Partition(blocks, a.span * b.span)

    def within(self, span: int) -> "Partition":
        """With its blocks numbered anew, if they run past `span`."""
        if self.span <= span:
            return self
        if self.span <= _SLOTS_PER_CASE * len(self.blocks):
            used = np.zeros(self.span, bool)
            used[self.blocks] = True
            return Partition.by((np.cumsum(used) - 1)[self.blocks])
        return Partition.by(np.unique(self.blocks, return_inverse=True)[1])


def coded(cases: Cases) -> Cases:
    """The cases with each attribute's values numbered from 0."""
    codes = np.empty(cases.columns.shape, np.int16 if len(cases) < _SMALL_CODES else np.int32)
    for attribute, column in enumerate(cases.columns if len(cases) else ()):
        small = column.astype(np.int16) if column.min() >= 0 and column.max() < _SMALL_CODES else None
        if small is not None and (small == column).all():
            codes[attribute] = Partition.by(small.astype(np.int64)).within(0).blocks
        else:
            codes[attribute] = np.unique(column, return_inverse=True)[1]
    return replace(cases, columns=codes.astype(np.int8) if codes.max(initial=0) < 128 else codes)


def count(probe: Probe, cases: Cases, counts: np.ndarray) -> None:
    """Fill `counts[variant, band, case]`: the last band with conflicts, and any before it with support."""
    weights = None if (cases.weights == 1).all() else cases.weights.astype(float)
    whole, classes = Partition(np.zeros(len(cases), np.int64), 1), Partition.by(cases.places - cases.places.min())

    def refined(blocks: Partition, attribute: int) -> Partition:
        return blocks.meet(Partition.by(cases.columns[attribute])).within(_WIDEST)

    def record(variant: int, blocks: Partition) -> None:
        room = _SLOTS_PER_CASE * len(cases) + 1024
        blocks = blocks.within(max(room // classes.span, len(cases)))
        cells = classes.meet(blocks)
        if cells.span <= room:
            support = np.bincount(cells.blocks, weights, cells.span).astype(np.int32).reshape(classes.span, -1)
            conflicts = support.sum(axis=0, dtype=np.int32) - support
        else:  # Many classes, of which each block has few.
            cells = cells.within(0)
            support = np.bincount(cells.blocks, weights).astype(np.int32)
            conflicts = np.empty_like(support)
            conflicts[cells.blocks] = np.bincount(blocks.blocks, weights)[blocks.blocks]
            conflicts -= support
        for band, table in zip(counts[variant, ::-1], (conflicts, support), strict=False):
            table.take(cells.blocks, out=band, mode="clip")  # The other modes copy first.

    heads = list(accumulate(probe.base, refined, initial=whole))
    base = heads[-1].within(0)
    record(0, base)
    tails = list(accumulate(probe.base[::-1], refined, initial=whole))[::-1] if probe.dropping else []
    position = {attribute: before for before, attribute in enumerate(probe.base)}
    for variant, attribute in enumerate(probe.toggled, 1):
        if probe.dropping:
            record(variant, heads[position[attribute]].meet(tails[position[attribute] + 1]))
        else:
            record(variant, refined(base, attribute))
