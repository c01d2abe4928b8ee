"""Finding the stored granules that are related to a few points."""

from collections.abc import Iterable

import numpy as np

from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState


def related(state: ModelState, given: Granules, cones: Iterable[int]) -> Granules:
    """Return the granules that lie in one of those cones of any given point."""
    space, near = state.definition.space, granules.read_near(state, given)
    points, is_related = space.comparable((near + given).points), np.zeros(len(near), bool)
    for cone in cones:
        transformed = space.rule.transform(points, cone)
        for pairs in related_pairs(space.rule, transformed[len(near) :], transformed[: len(near)]):
            is_related[pairs[:, 1]] = True
    return near.take(np.flatnonzero(is_related))
