"""From counts to regions. This is the one place where thresholds are applied."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.kernels.tally import EMPTY, FEW_COLUMNS, LAST_COLUMN, Index, Tally
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds

POS, BND, NEG = 1, 2, 3
BOTH = 4  # A union's two tests can both pass. That is POS for a labelled object, and BND for an unlabelled one.
NAMES = ("POS", "BND", "NEG")  # By code, from 1.

# By twice the POS test plus the NEG test.
_CLASS_REGIONS, _UNION_REGIONS = np.array([BND, NEG, POS, POS], np.int8), np.array([BND, NEG, POS, BOTH], np.int8)
_CELLS_PER_BLOCK = 1 << 16

type _Evidence = tuple[np.ndarray, np.ndarray]  # The support and the size.


class Judged(NamedTuple):
    support: np.ndarray
    size: np.ndarray
    region: np.ndarray


class Regions:
    """The regions of `height` granules or rows, given their neighbours by class index in each cone.

    A target goes by its number, which is its position in `targets`.
    """

    def __init__(self, definition: Definition, classes: dict[int, str], cones: Sequence[Tally], height: int):
        self.definition, self.cones, self.height = definition, cones, height
        self.kind, self.class_indexes = definition.relation.targets, list(classes)
        self.targets = self.kind.of(classes)
        self.names = [target.name for target in self.targets]
        self.thresholds = [definition.thresholds_of(target) for target in self.names]
        self._distinct_thresholds = set({id(own): own for own in self.thresholds}.values())  # Hashing each is slow.
        spans = np.array([target[1:] for target in self.targets], np.int64).reshape(-1, 4)
        self.class_index, self.first, self.last, self.cone = spans.T

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of labelled neighbours, by cone and row."""
        return np.array([cone.totals(self.height, first=1) for cone in self.cones])

    @cached_property
    def blank(self) -> np.ndarray:
        """Each target's usual region. For a class, that is its region where there are neighbours but none is in it."""
        if self.kind.is_ordered:
            return np.full(len(self.targets), BND, np.int8)
        return np.array([NEG if _rejects_without_support(own) else BND for own in self.thresholds], np.int8)

    @property
    def lacks_evidence(self) -> np.ndarray:
        """Whether each row is in BND for want of labelled neighbours. For a union, an empty cone passes its test."""
        return np.zeros(self.height, bool) if self.kind.is_ordered else self.sizes[0] == 0

    @cached_property
    def target_numbers(self) -> np.ndarray:
        """The target at each cone and class index, or -1."""
        numbers = np.full((self.kind.cones, LAST_COLUMN), -1)
        numbers[self.cone, self.class_index] = np.arange(len(self.targets))
        return numbers

    def numbers_of(self, others: Regions) -> np.ndarray:
        """Return the number that each of the others' targets has here, or -1."""
        if others.names == self.names:
            return np.arange(len(self.names))
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers.get(name, -1) for name in others.names], np.int64)

    def at(self, rows: np.ndarray, targets: Index) -> Judged:
        """Judge each row for the target beside it, or for one target."""
        own = self._evidence(rows, targets, self.cone[targets])
        against = self._evidence(rows, targets, 1 - self.cone[targets]) if self.kind.rejects_on_opposite_cone else own
        return Judged(*own, self._judge(targets, own, against))

    def unlike_blank(self) -> Tally:
        """Return the regions that differ from the blank ones, by row and target."""
        if not self.targets:
            return EMPTY
        if self.kind.is_ordered or self.class_indexes[-1] < FEW_COLUMNS:
            judge, rows = self._all_targets_in, _CELLS_PER_BLOCK // len(self.targets) + 1
        else:
            judge, rows = self._classes_in, self.cones[0].rows_per(_CELLS_PER_BLOCK)
        if self.height <= rows:
            return judge(0, self.height)
        starts = range(0, self.height, rows)
        return Tally.of_blocks([judge(start, min(start + rows, self.height)) for start in starts], rows)

    def accepts(self, targets: np.ndarray, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Apply the POS test alone, to counts from elsewhere whose last axis goes with `targets`."""
        accepted = np.ones(support.shape, bool)
        for thresholds, chosen in self._by_thresholds(targets):
            accepted[..., chosen] = thresholds.accepts(support[..., chosen], size[..., chosen])
        return accepted

    def table(self, keys: pa.ChunkedArray, labelled: np.ndarray, rows: np.ndarray, targets: np.ndarray) -> pa.Table:
        """Return the columns of the view `_regions` for rows and the targets beside them. The keys go by row."""
        support, size, region = self.at(rows, targets)
        return arrow.table(
            id=arrow.take(keys, rows),
            **{"class": arrow.take(arrow.from_texts(self.names), targets)},
            region=arrow.take(arrow.from_texts(NAMES), as_seen(region, labelled[rows]) - 1),
            probability=arrow.from_numpy(support / np.maximum(size, 1), size == 0),
            support=support,
            size=size,
        )

    def _classes_in(self, start: int, stop: int) -> Tally:
        """Judge some rows for the classes among their neighbours. For any other class, a row is in its blank region."""
        cells = self.cones[0].slice(start, stop).renumbered(self.target_numbers[0])
        own = cells.counts, self.sizes[0][start:stop].take(cells.rows)
        region = self._judge(cells.columns, own, own)
        return Tally(cells.rows, cells.columns, region.astype(np.int64)).where(region != self.blank.take(cells.columns))

    def _all_targets_in(self, start: int, stop: int) -> Tally:
        """Judge some rows for all targets at once. A target's support is a difference of two running sums."""
        width = self.class_indexes[-1] + 1
        running = np.zeros((len(self.cones), width, stop - start), np.int32)
        for cone, table in zip(self.cones, running, strict=True):
            cone.slice(start, stop).add_to(table.T)
        running[:, 0] = 0
        np.cumsum(running, axis=1, out=running)

        def evidence(cones: np.ndarray) -> _Evidence:
            support = running[cones, np.minimum(self.last, width - 1)] - running[cones, self.first - 1]
            return support.T, running[cones, -1].T

        own = evidence(self.cone)
        against = evidence(1 - self.cone) if self.kind.rejects_on_opposite_cone else own
        region = self._judge(np.arange(len(self.targets)), own, against)
        is_labelled = region != self.blank
        return Tally.dense(region * (is_labelled if self.kind.is_ordered else is_labelled & (own[1] > 0)))

    def _judge(self, targets: Index, own: _Evidence, against: _Evidence) -> np.ndarray:
        """The last axis of the evidence goes with `targets`."""
        outcome = np.empty_like(own[0], np.int8)
        for thresholds, chosen in self._by_thresholds(targets):
            accepted = thresholds.accepts(own[0][..., chosen], own[1][..., chosen])
            outcome[..., chosen] = accepted * np.int8(2) + thresholds.rejects(
                against[0][..., chosen], against[1][..., chosen]
            )
        return _UNION_REGIONS[outcome] if self.kind.is_ordered else _CLASS_REGIONS.take(outcome * (own[1] > 0))

    def _evidence(self, rows: np.ndarray, targets: Index, cones: Index) -> _Evidence:
        if np.ndim(cones) == 0 or len(self.cones) == 1:
            cone = int(cones) if len(self.cones) > 1 else 0
            return self.cones[cone].between(rows, self.first[targets], self.last[targets]), self.sizes[cone][rows]
        evidence = np.empty((2, len(rows)), np.int64)
        for cone in range(len(self.cones)):
            if len(chosen := np.flatnonzero(cones == cone)):
                evidence[:, chosen] = self._evidence(rows[chosen], np.take(targets, chosen), cone)
        return evidence[0], evidence[1]

    def _by_thresholds(self, targets: Index) -> list[tuple[Thresholds, np.ndarray | slice]]:
        """Group the targets by their thresholds."""
        distinct = self._distinct_thresholds if np.ndim(targets) else {self.thresholds[targets]}
        if len(distinct) <= 1:
            return [(own, slice(None)) for own in distinct]
        return [(own, np.array([own == other for other in self.thresholds])[targets]) for own in distinct]


def as_seen(region: np.ndarray, labelled: np.ndarray | bool) -> np.ndarray:
    """Return regions as an object sees them, with `BOTH` settled."""
    both = region == BOTH
    return np.where(both, np.where(labelled, np.int8(POS), np.int8(BND)), region) if both.any() else region


def every(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each of `rows` with each of `others`."""
    return np.repeat(rows, len(others)), np.tile(others, len(rows))


@lru_cache
def _rejects_without_support(thresholds: Thresholds) -> bool:
    return bool(thresholds.rejects(np.zeros(1, np.int64), np.ones(1, np.int64))[0])
