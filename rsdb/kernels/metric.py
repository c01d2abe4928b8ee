"""Distances between points, where a rule only says whether two are near."""

from typing import NamedTuple

import numpy as np

from rsdb.kernels.rule import or_zero


class Metric(NamedTuple):
    """The Minkowski distance of order `p` over the gaps between two points.

    Two nominal values that differ have a gap of `mismatch`. So has infinity, a missing value that
    matches only its like, from any number. NaN has a gap of 0 from anything. With `p = inf`, the
    `spared` largest gaps do not count. Nothing beyond `horizon` is ever among the nearest.
    """

    nominal: np.ndarray
    p: float
    mismatch: float = 1.0
    spared: int = 0
    horizon: float = np.inf

    def transform(self, targets: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return both sets of points, and caps such that each gap is `min(abs(y - x), cap)`."""
        nominal, sides = self.nominal, [targets, sources]
        if any(np.isinf(side).any() for side in sides):
            has_missing = np.isinf(targets).any(axis=0) | np.isinf(sources).any(axis=0)
            sides = [
                np.hstack([np.where(np.isinf(side), np.nan, side), np.isinf(side[:, has_missing])]) for side in sides
            ]
            nominal = np.append(nominal, np.ones(has_missing.sum(), bool))
        if self.mismatch != 1 and nominal.any():
            sides = [side * np.where(nominal, self.mismatch, 1.0) for side in sides]
        return sides[0], sides[1], np.where(nominal, self.mismatch, np.inf)

    def gaps(self, targets: np.ndarray, columns: np.ndarray, caps: np.ndarray) -> np.ndarray:
        """Return the gaps as [coordinate, target, source], given transformed targets and the sources' columns."""
        gaps = columns[:, None, :] - targets.T[:, :, None]
        return or_zero(np.minimum(abs(gaps), caps[:, None, None], out=gaps))

    def lengths(self, gaps: np.ndarray) -> np.ndarray:
        """Combine the gaps along the first axis into distances."""
        if self.spared:
            return np.partition(gaps, -1 - self.spared, axis=0)[-1 - self.spared]
        with np.errstate(over="ignore"):
            if self.p in (1, 2, np.inf):
                return np.linalg.norm(gaps, self.p, axis=0)
            largest = gaps.max(axis=0)  # In its units, a high power neither overflows nor underflows.
            return largest * np.linalg.norm(gaps / np.where(largest > 0, largest, 1), self.p, axis=0)
