"""The question and the answer of a nearest search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsdb.kernels.tally import Tally


class NearestQuery(NamedTuple):
    """A query for the `k` nearest sources, and for any others within `slack` times the distance of the last one.

    A source counts as many times as its weights sum to. Without weights it counts once, and only
    the distances are found. `radii` must ascend.
    """

    k: int
    weights: Tally | None = None
    slack: float = 1.0
    radii: Sequence[float] = ()


class NearestResult(NamedTuple):
    distances: np.ndarray
    """Without weights, the distances of the nearest as [target, rank]. The horizon stands in for any that lack."""
    rings: list[Tally]
    """The summed weights between each radius and the next. The last ring holds the nearest beyond all the radii."""

    @staticmethod
    def stack(parts: Sequence[NearestResult]) -> NearestResult:
        """Join the answers for consecutive ranges of targets."""
        rings = zip(*(part.rings for part in parts), strict=True)
        return NearestResult(np.concatenate([part.distances for part in parts]), list(map(Tally.stack, rings)))
