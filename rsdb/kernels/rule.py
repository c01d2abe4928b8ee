"""The form that every relation takes for counting."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

type Penalty = Callable[[Any, Any], Any]

FAR = 2.0**200  # Nominal codes are stretched this far apart, which is beyond any radius.


def or_zero(size: Any) -> Any:
    """Return the size, with 0 in place of NaN or a negative number. Penalties use it for missing values."""
    return np.fmax(size, 0.0)


class Rule(NamedTuple):
    """`y` is a neighbour of `x` when `sum(penalty(y[j] - x[j], parameters[j])) <= budget`.

    `penalty` is a module-level function that NumPy runs on arrays and Numba on SIMD vectors. It is 0
    for a gap of 0 or NaN, and never falls as a gap moves away from 0: that is what lets the kernel
    bound it over a whole box of points. Coordinates are multiplied by `stretch` beforehand.
    """

    penalty: Penalty
    parameters: np.ndarray
    budget: float
    stretch: np.ndarray
    is_euclidean: bool = False
    """Whether the penalty is the gap's square, which lets the kernel rule pairs out by dot products."""
    is_ordinal: bool = False
    """Whether only a gap's sign matters, which lets the kernel compare ranks, in single precision."""
    is_symmetric: bool = True
    """Whether a gap's sign never matters, which lets each pair be compared only once."""

    def transform(self, points: np.ndarray, cone: int = 0) -> np.ndarray:
        """Return the points as the rule compares them. Cone 1 mirrors them, which swaps the roles of x and y."""
        stretched = points if (self.stretch == 1).all() else points * self.stretch
        return -stretched if cone else stretched
