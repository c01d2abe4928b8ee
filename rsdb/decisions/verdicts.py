"""From evidence to a decision: the one most probable class in POS, or the one that the POS unions leave."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.decisions.evidence import Evidence
from rsdb.definition.definition import Definition
from rsdb.kernels.tally import LAST_COLUMN, Tally, run_starts
from rsdb.state.regions import POS, Regions, as_seen, every
from rsdb.storage import arrow

REASONS = ("decided", "conflict", "no_evidence")
DECIDED, CONFLICT, NO_EVIDENCE = range(3)
_CELLS_PER_BLOCK = 1 << 18


class Verdicts(NamedTuple):
    place: np.ndarray  # Of the decided class; 0 where the row is deferred.
    support: np.ndarray  # For the decided class, or else for the most probable one.
    size: np.ndarray
    reason: np.ndarray
    widened: np.ndarray

    def table(self, keys: pa.ChunkedArray, rows: np.ndarray, classes: dict[int, str]) -> pa.Table:
        """The columns of `decide`, where `keys[i]` has the verdict `rows[i]`."""
        place, support, size, reason, widened = (field[rows] for field in self)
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
    place, support = _by_unions(regions, classes, labelled) if len(evidence.cones) == 2 else _by_classes(regions)
    size = regions.sizes.sum(axis=0)
    blind = (size == 0) | evidence.stranded
    reason = np.where(blind, NO_EVIDENCE, np.where(place > 0, DECIDED, CONFLICT))
    return Verdicts(place * ~blind, support, size, reason, evidence.widened)


def _by_classes(regions: Regions) -> tuple[np.ndarray, np.ndarray]:
    """A class with no support is never POS, so only the cells that have some are looked at."""
    (cells,), height = regions.cones, regions.height
    accepted = cells.where(regions.at(cells.rows, regions.target_at(0)[cells.columns]).region == POS)
    best = _largest(accepted, height)
    winners = accepted.where(accepted.counts == best[accepted.rows])
    place = np.zeros(height, np.int64)
    place[winners.rows] = winners.columns
    place[np.bincount(winners.rows, minlength=height) > 1] = 0
    return place, np.where(place > 0, best, _largest(cells, height))


def _largest(cells: Tally, height: int) -> np.ndarray:
    largest, starts = np.zeros(height, np.int64), run_starts(cells.rows)
    largest[cells.rows[starts]] = np.maximum.reduceat(cells.counts, starts)
    return largest


def _by_unions(regions: Regions, classes: dict[int, str], labelled: bool) -> tuple[np.ndarray, np.ndarray]:
    """A class's support is the better objects that are of it or above, and the worse ones of it or below."""
    place, support = np.zeros((2, regions.height), np.int64)
    places, (above, below) = np.array(list(classes)), regions.cones
    step = _CELLS_PER_BLOCK // max(len(classes), 1) + 1
    for start in range(0, regions.height if classes else 0, step):
        rows = np.arange(start, min(start + step, regions.height))
        region = regions.at(*every(rows, np.arange(len(regions.targets)))).region
        accepted = (as_seen(region, labelled) == POS).reshape(len(rows), -1)
        lowest = np.where(accepted & (regions.cone == 0), regions.place, 0).max(axis=1, initial=places[0])
        highest = np.where(accepted & (regions.cone == 1), regions.place, LAST_COLUMN).min(axis=1, initial=places[-1])
        each, candidate = every(rows, places)
        agreeing = above.between(each, candidate, LAST_COLUMN - 1) + below.between(each, 1, candidate)
        agreeing = agreeing.reshape(len(rows), -1)
        place[rows] = lowest * (lowest == highest)
        decided = agreeing[np.arange(len(rows)), np.searchsorted(places, lowest)]
        support[rows] = np.where(lowest == highest, decided, agreeing.max(axis=1))
    return place, support
