"""Reading a model's labelled objects as weighted groups, which is the form in which reducts count them."""

import numpy as np

from rsdb.kernels.subsets.inputs import Groups
from rsdb.kernels.tally import Tally
from rsdb.state import counts
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_CELLS_PER_BLOCK = 1 << 15  # Transposing is several times faster within the processor's cache.


def read_members(state: ModelState, everything: Granules, classes: Classes) -> Tally:
    """Return the granules' labelled members, by class."""
    members = counts.read_members(state, everything, classes)
    return members.where(members.columns > 0)


def groups_of(state: ModelState, among: Granules, members: Tally) -> Groups:
    """Return one group for each entry of `members`."""
    space = state.definition.space
    points = space.comparable(among.points)
    columns, step = np.empty((points.shape[1], len(members))), _CELLS_PER_BLOCK // points.shape[1] + 8
    for start in range(0, len(members), step):
        block = points.take(members.rows[start : start + step], axis=0)
        columns[:, start : start + step] = space.rule.transform(block).T
    return Groups(columns, among.ids[members.rows], members.columns, members.counts)
