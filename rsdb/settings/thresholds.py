"""The probabilities at which an object is accepted into a class, or rejected from it."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

lazy import numpy as np

from rsdb.arguments import Number, choice, exact, plain
from rsdb.errors import Error

type Costs = tuple[Number, Number]
_LARGEST_SIZE = 2**31
LEAST_SHARE = Fraction(1, 2 * _LARGEST_SIZE)  # It is below one object's share of any neighbourhood.


@dataclass(frozen=True)
class Thresholds:
    """An object is in POS from the probability `alpha` up, in NEG from `beta` down, and in BND between them.

    Args:
        alpha: The probability at which an object is accepted, above 0 and at most 1.
        beta: The probability at which it is rejected, from 0 to `alpha`.
        ties: Where a probability goes that equals a threshold. `"decide"` takes it out of BND, and `"defer"`
            leaves it there. `"accept"` accepts at `alpha`, but defers at a `beta` above 0. `"reject"` defers at
            `alpha`, but rejects at `beta`.

    >>> rsdb.Thresholds(0.8, 0.1).mirrored
    Thresholds(alpha=0.9, beta=0.2, ties='decide')
    """

    alpha: Number = 1
    beta: Number = 0
    ties: str = "decide"
    costs: tuple[Costs, Costs, Costs] | None = field(default=None, repr=False, compare=False, kw_only=True)
    """The costs of accepting, deferring and rejecting, where the thresholds came from them."""

    def __post_init__(self) -> None:
        alpha, beta = exact(self.alpha, "alpha"), exact(self.beta, "beta")
        choice(self.ties, "ties", "decide", "defer", "accept", "reject")
        if not (0 <= beta <= alpha <= 1 and alpha > 0):
            reason = "beta is above alpha" if beta > alpha else "they are out of range"
            raise Error(
                f"alpha {self.alpha} and beta {self.beta} are no thresholds: {reason}.\n"
                "Choose 0 <= beta <= alpha <= 1, with alpha above 0."
            )
        if self.ties == "reject" and alpha == 1:
            raise Error('No probability is above an alpha of 1, so ties="reject" would accept nothing. Lower alpha.')
        object.__setattr__(self, "alpha", plain(alpha))
        object.__setattr__(self, "beta", plain(beta))

    @classmethod
    def variable_precision(cls, k: Number) -> Thresholds:
        """Return the thresholds of Ziarko's model, in which a share `k` of the neighbours may have another class."""
        share = exact(k, "The precision k")
        if not 0 <= share < Fraction(1, 2):
            raise Error(f"The precision k is {k}, which is out of range. Choose 0 <= k < 0.5.")
        return cls(1 - share, share, "accept")

    @classmethod
    def from_costs(cls, accept: Costs, defer: Costs, reject: Costs, ties: str = "decide") -> Thresholds:
        """Return the thresholds of least expected cost.

        Args:
            accept: The cost of accepting an object that is in the class, and of accepting one that is not.
            defer: The same two costs for deferring.
            reject: The same two costs for rejecting.
            ties: Where a probability goes that equals a threshold.

        >>> rsdb.Thresholds.from_costs(accept=(0, 10), defer=(1, 1), reject=(4, 0))
        Thresholds(alpha=0.9, beta=0.25, ties='decide')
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

    @cached_property
    def mirrored(self) -> Thresholds:
        """The thresholds of the other of two classes. They give it the same regions with POS and NEG exchanged."""
        alpha, beta = exact(self.alpha, "alpha"), exact(self.beta, "beta")
        if self.ties in ("decide", "accept"):
            # POS is tested first, so a probability on both thresholds is not in NEG.
            is_beta_rejected = beta < alpha if self.ties == "decide" else beta == 0
            ties = "decide" if is_beta_rejected else "reject"
        else:
            ties = "defer" if self.ties == "defer" else "accept"
        costs: Any = self.costs and tuple(pair[::-1] for pair in reversed(self.costs))
        return Thresholds(max(1 - beta, LEAST_SHARE), 1 - alpha, ties, costs=costs)

    @property
    def is_lopsided(self) -> bool:
        """Whether accepting and rejecting take different degrees of certainty."""
        return exact(self.alpha, "alpha") + exact(self.beta, "beta") != 1

    def accepts(self, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Run the POS test on `support / size`, in exact arithmetic. An empty neighbourhood passes."""
        order = self._alpha.compare(support, size)
        return (order > 0 if self.ties in ("defer", "reject") else order >= 0) | (size == 0)

    def rejects(self, support: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Run the NEG test on `support / size`, in exact arithmetic. An empty neighbourhood passes."""
        order = self._beta.compare(support, size)
        if self.ties == "accept":
            return (order < 0) | (support == 0)
        return (order < 0 if self.ties == "defer" else order <= 0) | (size == 0)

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
        """Return numbers that have the sign of `support / size - threshold`."""
        order = np.asarray(support, np.int64) * self.nearest.denominator
        order = order - np.asarray(size, np.int64) * self.nearest.numerator
        return np.where(order == 0, self.tie, order) if self.tie else order


def checked_thresholds(value: Any, setting: str) -> Thresholds:
    if not isinstance(value, Thresholds):
        raise Error(f"{setting} is {value!r}. Give rsdb.Thresholds(...).")
    return value


def _pair(costs: Any, action: str) -> tuple[Fraction, Fraction]:
    if not isinstance(costs, tuple | list) or len(costs) != 2:
        raise Error(f"{action} is {costs!r}. Give two costs: in the class, and outside it.")
    return exact(costs[0], f"The cost to {action}"), exact(costs[1], f"The cost to {action}")
