"""What a subset of the attributes loses, given each case's neighbours under it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import UNCOUNTED, Bands, Probe
from rsdb.settings.definition import Definition
from rsdb.state.classes import Classes
from rsdb.state.regions import Regions

_NO_TARGET = -1


class Measure(ABC):
    """One measure. Counts are [variant, cone, band, case]; band 0 may hold neighbours that are no loss."""

    bands: Bands
    is_monotone = True
    """Whether adding an attribute never loses more."""
    is_linear = False
    """Whether what is lost is a sum over pairs, so that no case's own counts need be kept."""

    def __init__(self, definition: Definition, classes: Classes) -> None:
        self.definition, self.classes = definition, classes
        self.has_allowance = bool(definition.space.rule.budget) and definition.relation.strict() != definition.relation
        own, other = np.ogrid[: len(classes.code_at), : len(classes.code_at)]
        self._opposed = np.array(
            [other < own, other > own] if definition.relation.targets.is_ordered else [other != own]
        )

    @property
    def references(self) -> list[Probe]:
        """What subsets are held against: the model first, and all its attributes last. They may be one."""
        everything = Probe(range(len(self.definition.attributes)))
        return [everything._replace(as_model=True), everything] if self.has_allowance else [everything]

    @abstractmethod
    def stakes(self, references: np.ndarray, cases: Cases) -> np.ndarray:
        """What `lost` needs to know of each case, given its counts under the references."""

    @abstractmethod
    def lost(self, counts: np.ndarray, cases: Cases, stakes: np.ndarray) -> np.ndarray:
        """By variant: what these cases lose."""

    @abstractmethod
    def held(self, references: np.ndarray, cases: Cases) -> int:
        """These cases' part of the sum from which `whole` follows."""

    @abstractmethod
    def whole(self, held: int) -> int:
        """The amount of which `loss` is a share."""

    @abstractmethod
    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        """[variant, cone, case]: the neighbours that speak against each case."""


class Entropy(Measure):
    """Loses the conflicts that the model does not have."""

    is_linear = True

    def __init__(self, definition: Definition, classes: Classes) -> None:
        super().__init__(definition, classes)
        excuses = self.has_allowance  # Without one, every conflict of the model is one of every subset.
        self.bands = Bands(np.where(self._opposed[:1], int(excuses), UNCOUNTED).astype(np.int16), 1 + excuses, excuses)

    def stakes(self, references: np.ndarray, cases: Cases) -> np.ndarray:
        return references[-1, 0, -1]

    def lost(self, counts: np.ndarray, cases: Cases, stakes: np.ndarray) -> np.ndarray:
        return weighed(counts[:, 0, -1], cases.weights) - weighed(stakes, cases.weights)

    def held(self, references: np.ndarray, cases: Cases) -> int:
        return int(weighed(self.conflicts(references)[0, 0], cases.weights))

    def whole(self, held: int) -> int:
        members = np.array([0, *(entry.members for entry in self.classes.entries)])
        return int(members @ self._opposed[0] @ members) - held

    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        return _summed(counts)


class _Test(NamedTuple):
    """By a case's place: a target that must be POS. Its support is the cone's bands up to `band`."""

    cone: int
    band: int
    targets: np.ndarray


class Dependency(Measure):
    """Loses the objects that are no longer certain."""

    def __init__(self, definition: Definition, classes: Classes) -> None:
        super().__init__(definition, classes)
        self._regions = regions = Regions(definition, classes.present, (), 0)
        self.is_monotone = all(own.alpha == 1 for own in (definition.thresholds, *definition.class_thresholds.values()))
        self._tests = [
            _Test(cone, band, targets)
            for cone in range(len(self._opposed))
            for band, targets in enumerate(self._tightest(cone))
        ]
        if self.is_monotone:  # One conflict is enough to fail, so support need not be counted.
            self.bands = Bands(np.where(self._opposed, 0, UNCOUNTED).astype(np.int16), 1, False)
            return
        bands, places = self._opposed.astype(np.int16), np.arange(len(classes.code_at))
        for cone, band, targets in self._tests:
            if band:
                ends = regions.class_index[targets, None]
                bands[cone] += (targets != _NO_TARGET)[:, None] & (places > ends if cone else places < ends)
        self.bands = Bands(bands, max(test.band for test in self._tests) + 2, False)

    def certain(self, counts: np.ndarray, places: np.ndarray) -> np.ndarray:
        """[variant, case]."""
        if self.is_monotone:
            alone = np.ones((1, len(self._opposed), 1, len(self.classes.code_at)), np.int32)
            return ~counts.any(axis=(1, 2)) & self._passes(alone, np.arange(alone.shape[-1]))[0, places]
        return self._passes(counts, places)

    def stakes(self, references: np.ndarray, cases: Cases) -> np.ndarray:
        return cases.weights * self.certain(references, cases.places).all(axis=0)

    def lost(self, counts: np.ndarray, cases: Cases, stakes: np.ndarray) -> np.ndarray:
        return stakes.sum() - weighed(self.certain(counts, cases.places), stakes)

    def held(self, references: np.ndarray, cases: Cases) -> int:
        return int(self.stakes(references, cases).sum())

    def whole(self, held: int) -> int:
        return held

    def conflicts(self, counts: np.ndarray) -> np.ndarray:
        return _summed(counts if self.is_monotone else counts[:, :, 1:])

    def _passes(self, counts: np.ndarray, places: np.ndarray) -> np.ndarray:
        passes, sizes = np.ones((len(counts), len(places)), bool), _summed(counts)
        for cone, band, by_place in self._tests:
            targets, support = by_place[places], _summed(counts[:, :, : band + 1])[:, cone]
            passes &= self._regions.accepts(targets, support, sizes[:, cone]) | (targets == _NO_TARGET)
        return passes

    def _tightest(self, cone: int) -> np.ndarray:
        """[test, place]: the targets to test, narrowest first.

        Of the unions that hold a class and share their thresholds, the narrowest is POS only if all are.
        """
        regions, places = self._regions, np.arange(len(self.classes.code_at))
        if len(self._opposed) == 1 or not regions.targets:
            return regions.target_at(cone)[None, : len(places)]
        found, distances = [], []
        for thresholds in dict.fromkeys(regions.thresholds):
            alike = np.flatnonzero((regions.cone == cone) & [own == thresholds for own in regions.thresholds])
            if len(alike):
                distance = (regions.class_index[alike, None] - places) * (1 if cone else -1)
                distance[distance < 0] = len(places)
                distances.append(distance.min(axis=0))
                found.append(np.where(distances[-1] < len(places), alike[distance.argmin(axis=0)], _NO_TARGET))
        return np.take_along_axis(np.array(found), np.argsort(distances, axis=0), axis=0)


MEASURES: dict[str, type[Dependency | Entropy]] = {"dependency": Dependency, "entropy": Entropy}


def weighed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sums over the cases, which run along the last axis."""
    return np.einsum("...c,c", values, weights, dtype=np.int64)


def _summed(counts: np.ndarray) -> np.ndarray:
    """Over the bands."""
    return counts[:, :, 0] if counts.shape[2] == 1 else counts.sum(axis=2, dtype=np.int32)
