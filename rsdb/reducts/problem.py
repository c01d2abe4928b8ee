"""A model's cases under one goal: everything that a search asks about subsets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rsdb.reducts import cases as reading
from rsdb.reducts import partitions
from rsdb.reducts.cases import Cases
from rsdb.reducts.counter import Counter
from rsdb.reducts.goal import Goal
from rsdb.reducts.judge import MEASURES
from rsdb.reducts.probe import UNCOUNTED, Bands, Probe
from rsdb.settings.definition import Definition
from rsdb.state import granules
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_MOST_COUNTED_AT_ONCE = 6_000
_RUN, _ONE_RUN_IN = 128, 32  # Cases that follow one another are near, so a run is quicker than a scattering.


class Problem:
    """Attributes go by their index in the model's."""

    def __init__(self, definition: Definition, classes: Classes, cases: Cases, goal: Goal) -> None:
        self.definition, self.goal, self.width = definition, goal, len(definition.attributes)
        self.cases = partitions.coded(cases) if definition.relation.partitions else cases
        self.judge, self.counter = MEASURES[goal.measure](definition, classes), Counter(definition)

    @classmethod
    def read(cls, state: ModelState, goal: Goal) -> Problem:
        classes, everything = Classes(state.definition, state.totals.classes), granules.read_all(state)
        members, cones = granules.read_counts(state, everything, classes)
        members = members.where(members.columns > 0)
        problem = cls(state.definition, classes, reading.of(state, everything, members), goal)
        problem._in_model = problem.judge.bands.sort([cone.take(members.rows) for cone in cones], members.columns)[None]
        return problem

    @cached_property
    def references(self) -> np.ndarray:
        return np.concatenate([self._in_model, *map(self.count_afresh, self.judge.references[1:])])

    @cached_property
    def _in_model(self) -> np.ndarray:
        return self.count_afresh(self.judge.references[0])

    @cached_property
    def stakes(self) -> np.ndarray:
        return self.judge.stakes(self.references, self.cases)

    @cached_property
    def held(self) -> int:
        return self.judge.held(self.references, self.cases)

    @cached_property
    def allowed(self) -> int:
        return self.goal.allowed(self.judge.whole(self.held))

    def count(self, probe: Probe, bands: Bands | None = None) -> np.ndarray:
        """One of a series of probes that are much alike."""
        bands = bands or self.judge.bands
        counts = self.counter.count_in_series(probe, bands, self.cases)
        return self.counter.count(probe, bands, self.cases, self.cases) if counts is None else counts

    def count_afresh(self, probe: Probe) -> np.ndarray:
        return self.counter.count(probe, self.judge.bands, self.cases, self.cases)

    def lost(self, probe: Probe) -> np.ndarray:
        judge, cases, stakes = self.judge, self.cases, self.stakes
        if judge.is_monotone or self.definition.relation.partitions or len(cases) <= _MOST_COUNTED_AT_ONCE:
            return judge.lost(self.count(probe), cases, stakes)
        # Most pairs are support, which matters only to a case that is at stake and has a conflict.
        against = judge.bands._replace(of=np.where(judge.bands.of > 0, judge.bands.of, np.int16(UNCOUNTED)))
        doubtful = stakes > 0
        doubtful[stakes > 0] = self.counter.count(probe, against, cases.where(doubtful), cases).any(axis=(0, 1, 2))
        targets = cases.where(doubtful)
        return judge.lost(self.counter.count(probe, judge.bands, targets, cases), targets, stakes[doubtful])

    def dispensable(self, subset: Sequence[int], among: Sequence[int]) -> list[int]:
        """Those of `among` that the subset can do without, each on its own."""
        for measure in (self._lost_at_least, self.lost):
            lost = measure(Probe(subset, among, dropping=True))[1:] if among else ()
            among = [attribute for attribute, own in zip(among, lost, strict=True) if own <= self.allowed]
        return list(among)

    def _lost_at_least(self, probe: Probe) -> np.ndarray:
        """What a sample of many cases loses, which is mostly enough to show that an attribute is needed."""
        if self.definition.relation.partitions or len(self.cases) <= _MOST_COUNTED_AT_ONCE:
            return np.zeros(probe.variants)
        sampled = np.arange(len(self.cases)) // _RUN % _ONE_RUN_IN == 0
        targets = self.cases.where(sampled)
        counts = self.counter.count(probe, self.judge.bands, targets, self.cases)
        return self.judge.lost(counts, targets, self.stakes[sampled])

    def core(self) -> list[int]:
        everything = range(self.width)
        return sorted(set(everything) - set(self.dispensable(everything, everything)))
