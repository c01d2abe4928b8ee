"""From evidence to a decision: the one most probable class in POS, or the one that the POS unions leave."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.decisions.evidence import Evidence
from rsdb.kernels.tally import LAST_COLUMN, Tally, run_starts
from rsdb.settings.definition import Definition
from rsdb.state.regions import POS, Regions, as_seen, every

REASONS = ("decided", "conflict", "no_evidence")
DECIDED, CONFLICT, NO_EVIDENCE = range(3)
_CELLS_PER_BLOCK = 1 << 18


class Verdicts(NamedTuple):
    place: np.ndarray  # Of the decided class; 0 where the row is deferred.
    likeliest: np.ndarray  # Of the decided class, or else of the first most probable one,
    support: np.ndarray  # which has this support.
    size: np.ndarray
    reason: np.ndarray
    widened: np.ndarray

    def take(self, rows: np.ndarray) -> Verdicts:
        return Verdicts(*(field[rows] for field in self))

    def table(self, keys: pa.ChunkedArray, classes: dict[int, str]) -> pa.Table:
        """The columns of `decide`."""
        place, _, support, size, reason, widened = self
        names = arrow.from_texts([classes.get(each, "") for each in range(max(classes, default=0) + 1)])
        return arrow.table(
            id=keys,
            decision=names.take(arrow.from_numpy(place, missing=place == 0)),
            probability=arrow.from_numpy(support / np.maximum(size, 1), missing=reason == NO_EVIDENCE),
            size=size,
            reason=arrow.take(arrow.from_texts(REASONS), reason),
            widened=widened.view(np.uint8),
        )


def judge(definition: Definition, classes: dict[int, str], evidence: Evidence, labelled: bool = False) -> Verdicts:
    """`labelled` says that the rows are objects in their own cones, which matters only under dominance."""
    regions = Regions(definition, classes, evidence.cones, len(evidence.widened))
    by_unions = len(evidence.cones) == 2
    is_decided, likeliest, support = _by_unions(regions, classes, labelled) if by_unions else _by_classes(regions)
    size = regions.sizes.sum(axis=0)
    reason = np.where((size == 0) | evidence.stranded, NO_EVIDENCE, np.where(is_decided, DECIDED, CONFLICT))
    return Verdicts(likeliest * (reason == DECIDED), likeliest, support, size, reason, evidence.widened)


def _by_classes(regions: Regions) -> tuple[np.ndarray, ...]:
    """A class with no support is never POS, so only the cells that have some are looked at."""
    (cells,), height = regions.cones, regions.height
    is_accepted = regions.at(cells.rows, regions.target_at(0)[cells.columns]).region == POS
    is_decided = np.bincount(_largest(cells.where(is_accepted)).rows, minlength=height) == 1
    leading = _largest(cells.where(is_accepted | ~is_decided[cells.rows]))
    first, (place, support) = run_starts(leading.rows), np.zeros((2, height), np.int64)
    place[leading.rows[first]], support[leading.rows[first]] = leading.columns[first], leading.counts[first]
    return is_decided, place, support


def _largest(cells: Tally) -> Tally:
    """The cells that no other in their row exceeds."""
    starts = run_starts(cells.rows)
    largest = np.maximum.reduceat(cells.counts, starts)
    return cells.where(cells.counts == np.repeat(largest, np.diff(starts, append=len(cells))))


def _by_unions(regions: Regions, classes: dict[int, str], labelled: bool) -> tuple[np.ndarray, ...]:
    """A class's support is the better objects that are of it or above, and the worse ones of it or below."""
    is_decided, place, support = np.zeros((3, regions.height), np.int64)
    places, (above, below) = np.array(list(classes)), regions.cones
    step = _CELLS_PER_BLOCK // max(len(classes), 1) + 1
    for start in range(0, regions.height if classes else 0, step):
        rows = np.arange(start, min(start + step, regions.height))
        region = regions.at(*every(rows, np.arange(len(regions.targets)))).region
        accepted = (as_seen(region, labelled) == POS).reshape(len(rows), -1)
        lowest = np.where(accepted & (regions.cone == 0), regions.class_index, 0).max(axis=1, initial=places[0])
        highest = np.where(accepted & (regions.cone == 1), regions.class_index, LAST_COLUMN).min(
            axis=1, initial=places[-1]
        )
        each, candidate = every(rows, places)
        agreeing = above.between(each, candidate, LAST_COLUMN - 1) + below.between(each, 1, candidate)
        agreeing = agreeing.reshape(len(rows), -1)
        is_decided[rows] = lowest == highest
        leading = np.where(lowest == highest, np.searchsorted(places, lowest), agreeing.argmax(axis=1))
        place[rows], support[rows] = places[leading], agreeing[np.arange(len(rows)), leading]
    return is_decided, place, support
