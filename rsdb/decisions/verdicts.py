"""Turns evidence into decisions. The decision is the most probable class in POS, or the one that POS unions leave."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsdb.decisions.evidence import Evidence
from rsdb.kernels.tally import LAST_COLUMN, Tally, run_starts
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import LEAST_SHARE, Thresholds
from rsdb.state.regions import POS, Regions, as_seen, every

REASONS = ("decided", "conflict", "no_evidence")
DECIDED, CONFLICT, NO_EVIDENCE = range(3)
_CELLS_PER_BLOCK = 1 << 18


class Verdicts(NamedTuple):
    """The verdict on each of some rows."""

    decision: np.ndarray
    """The index of the decided class, or 0 if the row is deferred."""
    likeliest: np.ndarray
    """The index of the decided class, or else of the first most probable one."""
    support: np.ndarray
    """The support of the likeliest class."""
    size: np.ndarray
    reason: np.ndarray
    widened: np.ndarray

    @property
    def probability(self) -> np.ndarray:
        return self.support / np.maximum(self.size, 1)

    def take(self, rows: np.ndarray) -> Verdicts:
        return Verdicts(*(field[rows] for field in self))


def judge(definition: Definition, classes: dict[int, str], evidence: Evidence, labelled: bool = False) -> Verdicts:
    """Decide each row. `labelled` says that the rows are objects in their own cones, which matters under dominance."""
    regions = Regions(definition, classes, evidence.cones, len(evidence.widened))
    by_unions = definition.relation.targets.is_ordered
    is_decided, likeliest, support = _by_unions(regions, classes, labelled) if by_unions else _by_classes(regions)
    size = regions.sizes.sum(axis=0)
    reason = np.where((size == 0) | evidence.is_lacking, NO_EVIDENCE, np.where(is_decided, DECIDED, CONFLICT))
    return Verdicts(likeliest * (reason == DECIDED), likeliest, support, size, reason, evidence.widened)


def decisions_under(
    definitions: Sequence[Definition], classes: dict[int, str], evidence: Evidence
) -> Iterator[np.ndarray]:
    """Yield the decisions under each of some definitions, which differ only in their thresholds.

    Where all classes have the same thresholds, only the likeliest class can be decided, so it is found just once.
    """
    likeliest = None
    for definition in definitions:
        shared, *others = set(definition.all_thresholds)
        if others or definition.relation.targets.is_ordered:
            yield judge(definition, classes, evidence).decision
            continue
        if likeliest is None:
            boldest = replace(definition, thresholds=Thresholds(LEAST_SHARE), class_thresholds={}, positive=None)
            likeliest = judge(boldest, classes, evidence)
        yield likeliest.decision * shared.accepts(likeliest.support, likeliest.size)


def _by_classes(regions: Regions) -> tuple[np.ndarray, ...]:
    """Return whether each row is decided, its likeliest class, and that class's support.

    A class with no support is never in POS, so only the cells that have some are tested.
    """
    (cells,), height = regions.cones, regions.height
    is_accepted = regions.at(cells.rows, regions.target_numbers[0][cells.columns]).region == POS
    is_decided = np.bincount(_largest(cells.where(is_accepted)).rows, minlength=height) == 1
    leading = _largest(cells.where(is_accepted | ~is_decided[cells.rows]))
    first, (likeliest, support) = run_starts(leading.rows), np.zeros((2, height), np.int64)
    likeliest[leading.rows[first]], support[leading.rows[first]] = leading.columns[first], leading.counts[first]
    return is_decided, likeliest, support


def _largest(cells: Tally) -> Tally:
    """Return the cells that no other in their row exceeds."""
    starts = run_starts(cells.rows)
    largest = np.maximum.reduceat(cells.counts, starts)
    return cells.where(cells.counts == np.repeat(largest, np.diff(starts, append=len(cells))))


def _by_unions(regions: Regions, classes: dict[int, str], labelled: bool) -> tuple[np.ndarray, ...]:
    """Return the same as `_by_classes`, under dominance.

    A class is supported by the dominating objects of that class or better, and the dominated ones of it or worse.
    """
    is_decided, likeliest, support = np.zeros((3, regions.height), np.int64)
    indexes, (above, below) = np.array(list(classes)), regions.cones
    step = _CELLS_PER_BLOCK // max(len(classes), 1) + 1
    for start in range(0, regions.height if classes else 0, step):
        rows = np.arange(start, min(start + step, regions.height))
        region = regions.at(*every(rows, np.arange(len(regions.targets)))).region
        accepted = (as_seen(region, labelled) == POS).reshape(len(rows), -1)
        lowest = np.where(accepted & (regions.cone == 0), regions.class_index, 0).max(axis=1, initial=indexes[0])
        highest = np.where(accepted & (regions.cone == 1), regions.class_index, LAST_COLUMN).min(
            axis=1, initial=indexes[-1]
        )
        each, candidate = every(rows, indexes)
        agreeing = above.between(each, candidate, LAST_COLUMN - 1) + below.between(each, 1, candidate)
        agreeing = agreeing.reshape(len(rows), -1)
        is_decided[rows] = lowest == highest
        leading = np.where(lowest == highest, np.searchsorted(indexes, lowest), agreeing.argmax(axis=1))
        likeliest[rows], support[rows] = indexes[leading], agreeing[np.arange(len(rows)), leading]
    return is_decided, likeliest, support
