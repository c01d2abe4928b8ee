"""The probabilities at which an object is accepted into a class, or rejected from it."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from rsdb.arguments import Number, choice, exact, plain
from rsdb.errors import Error

Costs = tuple[Number, Number]
_LARGEST_SIZE = 2**31


@dataclass(frozen=True)
class Thresholds:
    """POS from `alpha` up, NEG from `beta` down, BND between.

    `ties` says where a probability equal to a threshold goes: `"decide"` takes it out of BND,
    `"defer"` leaves it there, and `"accept"` accepts at `alpha` but defers at `beta` (above 0).
    """

    alpha: Number = 1
    beta: Number = 0
    ties: str = "decide"
    costs: tuple[Costs, Costs, Costs] | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The costs of accepting, deferring and rejecting, where the thresholds came from them."""

    def __post_init__(self) -> None:
        alpha, beta = exact(self.alpha, "alpha"), exact(self.beta, "beta")
        choice(self.ties, "ties", "decide", "defer", "accept")
        if not (0 <= beta <= alpha <= 1 and alpha > 0):
            reason = "beta is above alpha" if beta > alpha else "they are out of range"
            raise Error(
                f"alpha {self.alpha} and beta {self.beta} are no thresholds: {reason}.\n"
                "Choose 0 <= beta <= alpha <= 1, with alpha above 0."
            )
        object.__setattr__(self, "alpha", plain(alpha))
        object.__setattr__(self, "beta", plain(beta))

    @classmethod
    def variable_precision(cls, k: Number) -> Thresholds:
        """Ziarko's model: a share `k` of a neighbourhood may be in the wrong class."""
        share = exact(k, "The precision k")
        if not 0 <= share < Fraction(1, 2):
            raise Error(f"The precision k is {k}, which is out of range. Choose 0 <= k < 0.5.")
        return cls(1 - share, share, "accept")

    @classmethod
    def from_costs(cls, accept: Costs, defer: Costs, reject: Costs, ties: str = "decide") -> Thresholds:
        """The thresholds of least expected cost.

        Each pair is an action's cost when the object is in the class, and when it is not.
        """
        pp, pn = accept = _pair(accept, "accept")
        bp, bn = defer = _pair(defer, "defer")
        np_, nn = reject = _pair(reject, "reject")
        if not (pp <= bp < np_ and nn <= bn < pn):
            raise Error(
                "These costs do not make a right answer cheapest and a wrong one dearest.\n"
                "Choose accept <= defer < reject for an object in the class, "
                "and reject <= defer < accept for one outside it."
            )
        alpha = (pn - bn) / ((pn - bn) + (bp - pp))
        beta = (bn - nn) / ((bn - nn) + (np_ - bp))
        if alpha <= beta:  # Deferring never pays.
            alpha = beta = (pn - nn) / ((pn - nn) + (np_ - pp))
        return cls(alpha, beta, ties, costs=(accept, defer, reject))

    def accepts(self, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The POS test on `support / size`, in exact arithmetic. An empty neighbourhood passes."""
        order = self._alpha.compare(support, size)
        return (order > 0 if self.ties == "defer" else order >= 0) | (size == 0)

    def rejects(self, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The NEG test, likewise."""
        order = self._beta.compare(support, size)
        if self.ties == "accept":
            return (order < 0) | (support == 0)
        return (order <= 0 if self.ties == "decide" else order < 0) | (size == 0)

    @cached_property
    def _alpha(self) -> _Bound:
        return _Bound(exact(self.alpha, "alpha"))

    @cached_property
    def _beta(self) -> _Bound:
        return _Bound(exact(self.beta, "beta"))

    def to_json(self) -> dict[str, Any]:
        costs = self.costs and [[str(cost) for cost in pair] for pair in self.costs]
        return {"alpha": str(self.alpha), "beta": str(self.beta), "ties": self.ties, "costs": costs}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Thresholds:
        costs: Any = saved["costs"] and tuple(tuple(map(Fraction, pair)) for pair in saved["costs"])
        return cls(Fraction(saved["alpha"]), Fraction(saved["beta"]), saved["ties"], costs=costs)


class _Bound:
    """A threshold in a form that 64-bit integers can compare exactly.

    No probability lies between the threshold and its nearest fraction with a small denominator,
    so that fraction decides every comparison but its own ties.
    """

    def __init__(self, threshold: Fraction) -> None:
        self.nearest = threshold.limit_denominator(_LARGEST_SIZE)
        self.tie = (self.nearest > threshold) - (self.nearest < threshold)

    def compare(self, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Numbers with the sign of `support / size - threshold`."""
        order = np.asarray(support, np.int64) * self.nearest.denominator
        order = order - np.asarray(size, np.int64) * self.nearest.numerator
        return np.where(order == 0, self.tie, order) if self.tie else order


def _pair(costs: Any, action: str) -> tuple[Fraction, Fraction]:
    if not isinstance(costs, tuple | list) or len(costs) != 2:
        raise Error(f"{action} is {costs!r}. Give two costs: in the class, and outside it.")
    return exact(costs[0], f"The cost to {action}"), exact(costs[1], f"The cost to {action}")
