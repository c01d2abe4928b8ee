"""The region of each granule for each target, in the sparse form in which it is stored.

Each target has a *blank* region, which most granules are in. Only the other regions have a label.
"""

from dataclasses import dataclass

import numpy as np

from rsdb.kernels.tally import Index, Tally
from rsdb.state.classes import Classes
from rsdb.state.regions import BND, BOTH, NEG, POS, Regions

_CELLS_PER_BLOCK = 1 << 17


@dataclass(frozen=True)
class Labels:
    regions: Regions
    cells: Tally
    """The region's code by row and target number, where it is not the blank one."""
    lacks_evidence: np.ndarray
    """The rows that are in BND of every target, with no label, because they have no labelled neighbour."""

    @classmethod
    def stored(cls, regions: Regions, cells: Tally) -> Labels:
        return cls(regions, cells, regions.lacks_evidence)

    @classmethod
    def computed(cls, regions: Regions, alive: np.ndarray) -> Labels:
        """Label the rows that the mask `alive` keeps."""
        return cls.stored(regions, regions.unlike_blank().only(alive))

    def at(self, rows: np.ndarray, targets: Index) -> np.ndarray:
        """Return the region of each row for the target beside it."""
        codes = self.cells.between(rows, targets, targets)
        return np.where(codes != 0, codes, np.where(self.lacks_evidence[rows], BND, self.regions.blank[targets]))

    def since(self, before: Labels) -> Tally:
        """Return the differences of the codes from those before, by row and today's target number."""
        return self.cells - before.cells.renumbered(self.regions.numbers_of(before.regions))

    def by_cone(self, cells: Tally | None = None) -> tuple[Tally, ...]:
        """Return the labels, or other `cells`, by row and class index for each cone, as the table `counts` has them."""
        regions, cells = self.regions, self.cells if cells is None else cells
        cones = (np.where(regions.cone == cone, regions.class_index, -1) for cone in range(len(regions.cones)))
        return tuple(cells.renumbered(indexes) for indexes in cones)

    def gone_by(self, after: Labels) -> Tally:
        """Return the labels of the targets that no longer exist afterwards."""
        numbers = after.regions.numbers_of(self.regions)
        return self.cells.renumbered(np.where(numbers < 0, np.arange(len(numbers)), -1))

    def totals(self, members: Tally) -> RegionTotals:
        """Count the objects of these granules, given their members by class index."""
        regions, step = self.regions, min(self.cells.rows_per(_CELLS_PER_BLOCK), _CELLS_PER_BLOCK)
        table, certain = np.zeros((len(regions.targets), 3), np.int64), 0
        objects = members.totals(regions.height)
        for start in range(0, regions.height, step):
            cells, held = self.cells.slice(start, start + step), members.slice(start, start + step)
            table += self._labelled_objects(cells, held, objects[start : start + step])
            certain += self._certain(cells, held)
        without_evidence = int(objects[self.lacks_evidence].sum())
        table += blank_totals(regions.blank, int(objects.sum()) - table.sum(axis=1), without_evidence)
        return RegionTotals(table, certain, without_evidence)

    def _labelled_objects(self, cells: Tally, members: Tally, objects: np.ndarray) -> np.ndarray:
        """Return each target's objects in POS, BND and NEG, among those that have a label for it."""
        count = len(self.regions.targets)
        by_code = np.bincount(cells.columns * (BOTH + 1) + cells.counts, objects[cells.rows], count * (BOTH + 1))
        table = by_code.astype(np.int64).reshape(count, BOTH + 1)
        if table[:, BOTH].any():
            both, labelled = cells.where(cells.counts == BOTH), members.totals(len(objects), first=1)
            accepted = np.bincount(both.columns, labelled[both.rows], count).astype(np.int64)
            table[:, POS] += accepted
            table[:, BND] += table[:, BOTH] - accepted
        return table[:, POS : NEG + 1]

    def _certain(self, cells: Tally, members: Tally) -> int:
        """The targets that hold a class have consecutive numbers, so one sum tells whether all of them are POS."""
        if not (held := members.where(members.columns > 0)):
            return 0
        regions = self.regions
        holding = regions.kind.holding_each(len(regions.class_indexes))
        if holding == 0:
            return int(held.counts.sum())
        accepted = cells.where((cells.counts == POS) | (cells.counts == BOTH))
        accepted = Tally(accepted.rows, accepted.columns, np.ones(len(accepted), np.int64))
        first = np.searchsorted(regions.class_indexes, held.columns)
        return int(held.counts[accepted.between(held.rows, first, first + holding - 1) == holding].sum())


@dataclass(frozen=True)
class RegionTotals:
    objects: np.ndarray
    """The objects in POS, BND and NEG, with a row for each target."""
    certain: int
    without_evidence: int


def blank_totals(blank: np.ndarray, objects: Index, without_evidence: int) -> np.ndarray:
    """Return each target's objects in POS, BND and NEG, among so many that have no label for it."""
    table = np.zeros((len(blank), 3), np.int64)
    table[np.arange(len(blank)), blank - POS] = objects - without_evidence
    table[:, BND - POS] += without_evidence
    return table


def summary_rows(regions: Regions, classes: Classes, objects: np.ndarray) -> list[list[int]]:
    """Put each target's number of members before its objects by region, as `Totals.regions` has them."""
    running = np.cumsum(classes.members)
    members = running.take(regions.last, mode="clip") - running[regions.first - 1]
    return np.column_stack([members, objects]).tolist()
