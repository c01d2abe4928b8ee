"""What reducts look at: the labelled objects, with those of one granule and class taken together."""

from dataclasses import dataclass

import numpy as np

from rsdb.db import arrow
from rsdb.kernels.tally import Tally
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_CELLS_PER_BLOCK = 1 << 15  # Transposing is several times faster within the processor's cache.


@dataclass(frozen=True)
class Cases:
    columns: np.ndarray  # [attribute, case], as the relation's rule compares them.
    granules: np.ndarray
    places: np.ndarray
    weights: np.ndarray  # The number of objects in each; in a delta, how many more there are.

    def __len__(self) -> int:
        return len(self.places)

    def where(self, kept: np.ndarray) -> Cases:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> Cases:
        return Cases(self.columns.take(rows, axis=1), self.granules[rows], self.places[rows], self.weights[rows])


def read_members(state: ModelState, everything: Granules, classes: Classes) -> Tally:
    """The granules' labelled members, by class."""
    found = state.session.arrow("reducts/read_members", counts=state.table("counts"))
    ids, codes, members = map(arrow.to_numpy, found.columns)
    return Tally.of(everything.rows_of(ids), classes.index_of_code[codes], members)


def of(state: ModelState, among: Granules, members: Tally) -> Cases:
    """One case for each entry of `members`."""
    space = state.definition.space
    points = space.comparable(among.points)
    columns, step = np.empty((points.shape[1], len(members))), _CELLS_PER_BLOCK // points.shape[1] + 8
    for start in range(0, len(members), step):
        block = points.take(members.rows[start : start + step], axis=0)
        columns[:, start : start + step] = space.rule.transform(block).T
    return Cases(columns, among.ids[members.rows], members.columns, members.counts)
