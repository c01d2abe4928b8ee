"""A model's cases under one goal: everything that a search asks about subsets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rsdb.definition.definition import Definition
from rsdb.reducts import cases as reading
from rsdb.reducts import partitions
from rsdb.reducts.cases import Cases
from rsdb.reducts.counter import Counter
from rsdb.reducts.goal import Goal
from rsdb.reducts.judge import MEASURES
from rsdb.reducts.probe import Probe
from rsdb.state.classes import Classes
from rsdb.state.store import Store


class Problem:
    """Attributes go by their index in the model's."""

    def __init__(self, definition: Definition, classes: Classes, cases: Cases, goal: Goal) -> None:
        self.definition, self.goal, self.width = definition, goal, len(definition.attributes)
        self.cases = partitions.coded(cases) if definition.relation.partitions else cases
        self.judge, self.counter = MEASURES[goal.measure](definition, classes), Counter(definition)

    @classmethod
    def read(cls, store: Store, goal: Goal) -> "Problem":
        classes = Classes(store.definition, store.totals.classes)
        return cls(store.definition, classes, reading.read(store, classes), goal)

    @cached_property
    def references(self) -> np.ndarray:
        return np.concatenate([self.count(probe) for probe in self.judge.references])

    @cached_property
    def stakes(self) -> np.ndarray:
        return self.judge.stakes(self.references, self.cases)

    @cached_property
    def held(self) -> int:
        return self.judge.held(self.references, self.cases)

    @cached_property
    def allowed(self) -> int:
        return self.goal.allowed(self.judge.whole(self.held))

    def count(self, probe: Probe) -> np.ndarray:
        return self.counter.count(probe, self.judge.bands, self.cases, self.cases)

    def lost(self, probe: Probe) -> np.ndarray:
        return self.judge.lost(self.count(probe), self.cases, self.stakes)

    def dispensable(self, subset: Sequence[int], among: Sequence[int]) -> list[int]:
        """Those of `among` that the subset can do without, each on its own."""
        lost = self.lost(Probe(subset, among, dropping=True))[1:] if among else ()
        return [attribute for attribute, own in zip(among, lost, strict=True) if own <= self.allowed]

    def core(self) -> list[int]:
        everything = range(self.width)
        return sorted(set(everything) - set(self.dispensable(everything, everything)))
