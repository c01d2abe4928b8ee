"""From counts to regions. This is the one place where thresholds are applied."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rsdb.kernels.tally import LAST_COLUMN, Index, Tally
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds

POS, BND, NEG = 1, 2, 3
BOTH = 4  # Passes both tests: POS for a labelled object, BND for an unlabelled one.
NAMES = ("POS", "BND", "NEG")  # By code, from 1.

_Evidence = tuple[np.ndarray, np.ndarray]  # The support and the size.


class Labels(NamedTuple):
    support: np.ndarray
    size: np.ndarray
    region: np.ndarray


class Regions:
    """The regions of `height` granules (or other rows), given their neighbours by class in each cone."""

    def __init__(self, definition: Definition, classes: dict[int, str], cones: Sequence[Tally], height: int):
        self.definition, self.cones, self.height = definition, cones, height
        self.targets = definition.relation.targets.of(classes)
        self.names = [target.name for target in self.targets]
        self.thresholds = [definition.thresholds_of(target) for target in self.names]
        spans = np.array([target[1:] for target in self.targets], np.int64).reshape(-1, 4)
        self.class_index, self._first, self._last, self.cone = spans.T

    @cached_property
    def sizes(self) -> np.ndarray:
        """[cone, row]: the number of labelled neighbours."""
        return np.array([cone.totals(self.height, first=1) for cone in self.cones])

    @cached_property
    def blank(self) -> np.ndarray:
        """Each target's region where there are neighbours, but none in it."""
        none, one = np.zeros(1, np.int64), np.ones(1, np.int64)
        rejecting = {own for own in set(self.thresholds) if own.rejects(none, one)[0]}
        return np.array([NEG if own in rejecting else BND for own in self.thresholds], np.int8)

    def target_at(self, cone: int) -> np.ndarray:
        """By a class's place: its target in that cone, or -1."""
        targets = np.full(LAST_COLUMN, -1)
        targets[self.class_index[self.cone == cone]] = np.flatnonzero(self.cone == cone)
        return targets

    def at(self, rows: np.ndarray, targets: Index) -> Labels:
        """The label of each row for the target beside it, or for one target."""
        own = self._evidence(rows, targets, self.cone[targets])
        opposite = getattr(self.definition.relation, "upper", None) == "opposite_cone"
        against = self._evidence(rows, targets, 1 - self.cone[targets]) if opposite else own
        return self._judged(targets, own, against)

    def in_cells(self, cone: int, cells: Tally) -> tuple[np.ndarray | slice, np.ndarray, Labels]:
        """Which of some entries of a cone are for a target, those targets, and the labels."""
        targets = self.target_at(cone)[cells.columns]
        chosen = slice(None) if (targets >= 0).all() else np.flatnonzero(targets >= 0)
        rows, targets = cells.rows[chosen], targets[chosen]
        if len(self.cones) == 2:
            return chosen, targets, self.at(rows, targets)
        own = cells.counts[chosen], self.sizes[0][rows]
        return chosen, targets, self._judged(targets, own, own)

    def accepts(self, targets: np.ndarray, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The POS test alone, on counts from elsewhere whose last axis goes with `targets`."""
        accepted = np.ones(support.shape, bool)
        for thresholds, chosen in self._by_thresholds(targets):
            accepted[..., chosen] = thresholds.accepts(support[..., chosen], size[..., chosen])
        return accepted

    def _judged(self, targets: Index, own: _Evidence, against: _Evidence) -> Labels:
        accepted, rejected = np.empty((2, len(own[0])), bool)
        for thresholds, chosen in self._by_thresholds(targets):
            accepted[chosen] = thresholds.accepts(own[0][chosen], own[1][chosen])
            rejected[chosen] = thresholds.rejects(against[0][chosen], against[1][chosen])
        outcome = accepted * np.int8(2) + rejected
        if self.definition.relation.targets.is_ordered:
            return Labels(*own, np.array([BND, NEG, POS, BOTH], np.int8)[outcome])
        return Labels(*own, np.array([BND, NEG, POS, POS], np.int8)[outcome * (own[1] > 0)])

    def _evidence(self, rows: np.ndarray, targets: Index, cones: Index) -> _Evidence:
        if np.ndim(cones) == 0 or len(self.cones) == 1:
            cone = int(cones) if len(self.cones) > 1 else 0
            return self.cones[cone].between(rows, self._first[targets], self._last[targets]), self.sizes[cone][rows]
        evidence = np.empty((2, len(rows)), np.int64)
        for cone in range(len(self.cones)):
            if len(chosen := np.flatnonzero(cones == cone)):
                evidence[:, chosen] = self._evidence(rows[chosen], np.take(targets, chosen), cone)
        return evidence[0], evidence[1]

    def _by_thresholds(self, targets: Index) -> list[tuple[Thresholds, np.ndarray | slice]]:
        distinct = set(self.thresholds) if np.ndim(targets) else {self.thresholds[targets]}
        if len(distinct) <= 1:
            return [(own, slice(None)) for own in distinct]
        return [(own, np.array([own == other for other in self.thresholds])[targets]) for own in distinct]


def as_seen(region: np.ndarray, labelled: np.ndarray | bool) -> np.ndarray:
    """Regions as an object sees them, with `BOTH` settled."""
    both = region == BOTH
    return np.where(both, np.where(labelled, np.int8(POS), np.int8(BND)), region) if both.any() else region


def every(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of `rows` with each of `others`."""
    return np.repeat(rows, len(others)), np.tile(others, len(rows))
