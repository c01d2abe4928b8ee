"""The inputs of a count under subsets: the objects, the subsets, and the buckets in which neighbours are counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rsdb.kernels.tally import Tally

UNCOUNTED = -1


@dataclass(frozen=True)
class Groups:
    """Labelled objects, where those with the same granule and class make one weighted group."""

    columns: np.ndarray  # [attribute, group], transformed by the relation's rule.
    granules: np.ndarray
    class_indexes: np.ndarray
    weights: np.ndarray  # The number of objects in each group. In a delta, it is the change in that number.

    def __len__(self) -> int:
        return len(self.weights)

    def where(self, kept: np.ndarray) -> Groups:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def take(self, rows: np.ndarray) -> Groups:
        columns = self.columns.take(rows, axis=1)
        return Groups(columns, self.granules[rows], self.class_indexes[rows], self.weights[rows])


class SubsetFamily(NamedTuple):
    """A subset of the attributes, and others that differ from it by one. Each of them is a *variant*.

    Variant 0 is `base`. Variant `i + 1` is `base` with `toggled[i]` added, or removed if `dropping`.
    """

    base: Sequence[int]
    toggled: Sequence[int] = ()
    dropping: bool = False
    as_model: bool = False  # Whether the model's allowance for mismatches applies. Subsets get none.

    @property
    def variants(self) -> int:
        return 1 + len(self.toggled)

    def subsets(self) -> list[list[int]]:
        return [sorted(set(self.base) ^ toggled) for toggled in (set(), *({each} for each in self.toggled))]


class Buckets(NamedTuple):
    """A map from pairs of classes to a few buckets, so that the counts stay small however many classes there are."""

    of: np.ndarray  # [cone, a group's class index, its neighbour's] is a bucket, or UNCOUNTED.
    size: int
    exempts: bool  # Whether a pair that is related in the model too goes to bucket 0.

    def zeros(self, family: SubsetFamily, groups: int) -> np.ndarray:
        """Return empty counts, as [variant, cone, bucket, group]."""
        return np.zeros((family.variants, len(self.of), self.size, groups), np.int32)

    def from_classes(self, cones: Sequence[Tally], class_indexes: np.ndarray) -> np.ndarray:
        """Turn each group's neighbours by class into counts as [cone, bucket, group].

        If the buckets exempt the model's pairs, these neighbours must be the model's.
        """
        counts = np.zeros((len(self.of), self.size, len(class_indexes)), np.int32)
        for cone, (own, neighbors) in enumerate(zip(self.of, cones, strict=False)):
            bucket = own[class_indexes[neighbors.rows], neighbors.columns]
            counted = (bucket != UNCOUNTED) & (neighbors.columns > 0)
            sums = Tally.of(neighbors.rows, bucket * (counted & (not self.exempts)), neighbors.counts * counted)
            sums.add_to(counts[cone].T)
        return counts


class CountPlan(NamedTuple):
    """A subset family with its rule's numbers, in types that a kernel takes."""

    base: np.ndarray
    toggled: np.ndarray
    dropping: bool
    parameters: np.ndarray
    budget: float
    exempt_budget: float  # It is negative where no pair is exempt.


# Like penalties, the functions below run both on NumPy arrays and on SIMD vectors.


def smaller(a: Any, b: Any) -> Any:
    return np.minimum(a, b)


def greater(a: Any, b: Any) -> Any:
    return np.maximum(a, b)


def with_penalty(rest: Any, most: Any, penalty: Any) -> tuple[Any, Any]:
    """Add a penalty to a sum that is held in two parts: `most` is its largest term, and `rest` all the others.

    A pair is related with some attribute removed exactly if `rest` is within the budget. Subtracting
    from a plain sum would not work, because a nominal mismatch drowns every other term.
    """
    return rest + smaller(most, penalty), greater(most, penalty)


def related_without(rest: Any, most: Any, penalty: Any, budget: float) -> Any:
    """Return whether a pair whose `rest` is within the budget is related without one of its penalties."""
    return (most <= penalty) | (rest - penalty + most <= budget)
