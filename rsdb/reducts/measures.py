"""The measures of what a subset of the attributes loses, given each group's neighbours under it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rsdb.kernels.subsets.inputs import UNCOUNTED, Buckets, Groups, SubsetFamily
from rsdb.settings.definition import Definition
from rsdb.state.classes import Classes
from rsdb.state.regions import Regions

_NO_TARGET = -1


class Measure(ABC):
    """A measure of loss. It takes counts as [variant, cone, bucket, group].

    A *conflict* is a neighbour of an opposing class. Bucket 0 may hold the neighbours that are no loss.
    """

    unit: str
    buckets: Buckets
    is_monotone = True
    """Whether adding an attribute never loses more."""
    is_linear = False
    """Whether what is lost is a sum over pairs, so that no group's own counts need be kept."""

    def __init__(self, definition: Definition, classes: Classes) -> None:
        self.definition, self.classes = definition, classes
        self.has_allowance = bool(definition.space.rule.budget) and definition.relation.strict() != definition.relation
        own, other = np.ogrid[: len(classes.code_at), : len(classes.code_at)]
        self._opposed = np.array(
            [other < own, other > own] if definition.relation.targets.is_ordered else [other != own]
        )

    @property
    def references(self) -> list[SubsetFamily]:
        """What subsets are compared with: the model, and then all its attributes if that differs from it."""
        everything = SubsetFamily(range(len(self.definition.attributes)))
        return [everything._replace(as_model=True), everything] if self.has_allowance else [everything]

    @abstractmethod
    def baseline(self, references: np.ndarray, groups: Groups) -> np.ndarray:
        """Return what `lost` needs to know of each group, given its counts under the references."""

    @abstractmethod
    def lost(self, counts: np.ndarray, groups: Groups, baseline: np.ndarray) -> np.ndarray:
        """Return what these groups lose under each variant."""

    @abstractmethod
    def held(self, references: np.ndarray, groups: Groups) -> int:
        """Return these groups' part of the sum from which `whole` follows."""

    @abstractmethod
    def whole(self, held: int) -> int:
        """Return the amount of which `loss` is a share."""

    @abstractmethod
    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        """Return each group's conflicts, as [variant, cone, group]."""


class Entropy(Measure):
    """The loss is the number of conflicts that the model itself does not have."""

    unit = "discerned pairs"
    is_linear = True

    def __init__(self, definition: Definition, classes: Classes) -> None:
        super().__init__(definition, classes)
        exempts = self.has_allowance  # Without one, every conflict of the model is one of every subset.
        self.buckets = Buckets(
            np.where(self._opposed[:1], int(exempts), UNCOUNTED).astype(np.int16), 1 + exempts, exempts
        )

    def baseline(self, references: np.ndarray, groups: Groups) -> np.ndarray:
        return references[-1, 0, -1]

    def lost(self, counts: np.ndarray, groups: Groups, baseline: np.ndarray) -> np.ndarray:
        return weighted_sum(counts[:, 0, -1], groups.weights) - weighted_sum(baseline, groups.weights)

    def held(self, references: np.ndarray, groups: Groups) -> int:
        return int(weighted_sum(self.conflicts(references)[0, 0], groups.weights))

    def whole(self, held: int) -> int:
        members = np.array([0, *(entry.members for entry in self.classes.entries)])
        return int(members @ self._opposed[0] @ members) - held

    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        return _summed(counts)


class _RegionTest(NamedTuple):
    """For each class, a target in which its groups must be POS. The support is the cone's buckets up to `bucket`."""

    cone: int
    bucket: int
    targets: np.ndarray


class Dependency(Measure):
    """The loss is the number of objects that are no longer certain."""

    unit = "certain objects"

    def __init__(self, definition: Definition, classes: Classes) -> None:
        super().__init__(definition, classes)
        self._regions = regions = Regions(definition, classes.present, (), 0)
        self.is_monotone = all(own.alpha == 1 for own in definition.all_thresholds)
        self._tests = [
            _RegionTest(cone, bucket, targets)
            for cone in range(len(self._opposed))
            for bucket, targets in enumerate(self._tightest(cone))
        ]
        if self.is_monotone:  # One conflict is enough to fail, so support need not be counted.
            self.buckets = Buckets(np.where(self._opposed, 0, UNCOUNTED).astype(np.int16), 1, False)
            return
        buckets, indexes = self._opposed.astype(np.int16), np.arange(len(classes.code_at))
        for cone, bucket, targets in self._tests:
            if bucket:
                ends = regions.class_index[targets, None]
                buckets[cone] += (targets != _NO_TARGET)[:, None] & (indexes > ends if cone else indexes < ends)
        self.buckets = Buckets(buckets, max(test.bucket for test in self._tests) + 2, False)

    def certain(self, counts: np.ndarray, indexes: np.ndarray) -> np.ndarray:
        """Return whether each group is certain, as [variant, group]."""
        if self.is_monotone:
            alone = np.ones((1, len(self._opposed), 1, len(self.classes.code_at)), np.int32)
            return ~counts.any(axis=(1, 2)) & self._passes(alone, np.arange(alone.shape[-1]))[0, indexes]
        return self._passes(counts, indexes)

    def baseline(self, references: np.ndarray, groups: Groups) -> np.ndarray:
        return groups.weights * self.certain(references, groups.class_indexes).all(axis=0)

    def lost(self, counts: np.ndarray, groups: Groups, baseline: np.ndarray) -> np.ndarray:
        return baseline.sum() - weighted_sum(self.certain(counts, groups.class_indexes), baseline)

    def held(self, references: np.ndarray, groups: Groups) -> int:
        return int(self.baseline(references, groups).sum())

    def whole(self, held: int) -> int:
        return held

    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        return _summed(counts if self.is_monotone else counts[:, :, 1:])

    def _passes(self, counts: np.ndarray, indexes: np.ndarray) -> np.ndarray:
        passes, sizes = np.ones((len(counts), len(indexes)), bool), _summed(counts)
        for cone, bucket, by_class in self._tests:
            targets, support = by_class[indexes], _summed(counts[:, :, : bucket + 1])[:, cone]
            passes &= self._regions.accepts(targets, support, sizes[:, cone]) | (targets == _NO_TARGET)
        return passes

    def _tightest(self, cone: int) -> np.ndarray:
        """Return the targets to test as [test, class], narrowest first.

        Of the unions that hold a class and share their thresholds, the narrowest is POS only if all are.
        """
        regions, indexes = self._regions, np.arange(len(self.classes.code_at))
        if len(self._opposed) == 1 or not regions.targets:
            return regions.target_numbers[cone][None, : len(indexes)]
        found, distances = [], []
        for thresholds in dict.fromkeys(regions.thresholds):
            alike = np.flatnonzero((regions.cone == cone) & [own == thresholds for own in regions.thresholds])
            if len(alike):
                distance = (regions.class_index[alike, None] - indexes) * (1 if cone else -1)
                distance[distance < 0] = len(indexes)
                distances.append(distance.min(axis=0))
                found.append(np.where(distances[-1] < len(indexes), alike[distance.argmin(axis=0)], _NO_TARGET))
        return np.take_along_axis(np.array(found), np.argsort(distances, axis=0), axis=0)


MEASURES: dict[str, type[Dependency | Entropy]] = {"dependency": Dependency, "entropy": Entropy}


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted sums over the groups, which run along the last axis."""
    return np.einsum("...c,c", values, weights, dtype=np.int64)


def _summed(counts: np.ndarray) -> np.ndarray:
    """Sum the counts over the buckets."""
    return counts[:, :, 0] if counts.shape[2] == 1 else counts.sum(axis=2, dtype=np.int32)
