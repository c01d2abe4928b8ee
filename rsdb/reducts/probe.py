"""What one pass over the pairs counts: a subset of the attributes, and many that differ from it by one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rsdb.kernels.tally import Tally

UNCOUNTED = -1


class Probe(NamedTuple):
    """Variant 0 is `base`. Variant `i + 1` is `base` with `toggled[i]` added, or if `dropping`, removed."""

    base: Sequence[int]
    toggled: Sequence[int] = ()
    dropping: bool = False
    as_model: bool = False  # Whether the model's allowance applies. Subsets get none.

    @property
    def variants(self) -> int:
        return 1 + len(self.toggled)

    def subsets(self) -> list[list[int]]:
        return [sorted(set(self.base) ^ toggled) for toggled in (set(), *({each} for each in self.toggled))]


class Bands(NamedTuple):
    """Neighbours are counted in a few bands, however many classes there are."""

    of: np.ndarray  # [cone, a case's place, its neighbour's place]: a band, or UNCOUNTED.
    size: int
    excuses: bool  # Whether a pair that the model has too goes to band 0.

    def blank(self, probe: Probe, cases: int) -> np.ndarray:
        """Counts are laid out as [variant, cone, band, case]."""
        return np.zeros((probe.variants, len(self.of), self.size, cases), np.int32)

    def sort(self, cones: Sequence[Tally], places: np.ndarray) -> np.ndarray:
        """[cone, band, case], from each case's neighbours by class. Where pairs are excused, they are the model's."""
        counts = np.zeros((len(self.of), self.size, len(places)), np.int32)
        for cone, (own, neighbors) in enumerate(zip(self.of, cones, strict=False)):
            band = own[places[neighbors.rows], neighbors.columns]
            counted = (band != UNCOUNTED) & (neighbors.columns > 0)
            sums = Tally.of(neighbors.rows, band * (counted & (not self.excuses)), neighbors.counts * counted)
            sums.add_to(counts[cone].T)
        return counts


class Plan(NamedTuple):
    """A probe in the terms of a rule, whose attributes the indexes refer to."""

    base: np.ndarray
    toggled: np.ndarray
    dropping: bool
    parameters: np.ndarray
    budget: float
    excusing_budget: float  # Negative where no pair is excused.


# Like penalties, the functions below run both on NumPy arrays and on `Lanes`.


def smaller(a: Any, b: Any) -> Any:
    return np.minimum(a, b)


def greater(a: Any, b: Any) -> Any:
    return np.maximum(a, b)


def with_penalty(rest: Any, most: Any, penalty: Any) -> tuple[Any, Any]:
    """Keep the largest penalty apart from the sum of the rest.

    A pair is related with some attribute removed just if `rest` is within the budget. Subtracting
    from a plain sum would not do: a nominal mismatch drowns every other term.
    """
    return rest + smaller(most, penalty), greater(most, penalty)


def related_without(rest: Any, most: Any, penalty: Any, budget: float) -> Any:
    """For a pair whose `rest` is within the budget: whether it is related without that penalty."""
    return (most <= penalty) | (rest - penalty + most <= budget)
