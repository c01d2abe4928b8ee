"""What the searches ask about subsets, answered for one model and goal."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rsdb.kernels.subsets import SubsetCounter, partitions
from rsdb.kernels.subsets.inputs import UNCOUNTED, Buckets, Groups, SubsetFamily
from rsdb.reducts import reading
from rsdb.reducts.goal import Goal
from rsdb.reducts.measures import MEASURES
from rsdb.settings.definition import Definition
from rsdb.state import counts, granules
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_MOST_COUNTED_AT_ONCE = 6_000
_RUN, _ONE_RUN_IN = 128, 32  # Consecutive groups are near, so a sample of runs is quick to count.


def counter_for(definition: Definition) -> SubsetCounter:
    return SubsetCounter(definition.relation.strict().rule(definition.attributes), definition.space.rule.budget)


class Problem:
    """A model's groups, with a goal and its measure. An attribute is given by its index among the model's."""

    def __init__(self, definition: Definition, classes: Classes, groups: Groups, goal: Goal) -> None:
        self.definition, self.goal, self.width = definition, goal, len(definition.attributes)
        self.groups = partitions.coded(groups) if definition.relation.partitions else groups
        self.measure, self.counter = MEASURES[goal.measure](definition, classes), counter_for(definition)

    @classmethod
    def read(cls, state: ModelState, goal: Goal) -> Problem:
        classes, everything = Classes(state.definition, state.totals.classes), granules.read_all(state)
        members, cones = counts.read(state, everything, classes)
        members = members.where(members.columns > 0)
        problem = cls(state.definition, classes, reading.groups_of(state, everything, members), goal)
        neighbors = [cone.take(members.rows) for cone in cones]
        problem._in_model = problem.measure.buckets.from_classes(neighbors, members.columns)[None]
        return problem

    @cached_property
    def references(self) -> np.ndarray:
        return np.concatenate([self._in_model, *map(self.count_afresh, self.measure.references[1:])])

    @cached_property
    def _in_model(self) -> np.ndarray:
        return self.count_afresh(self.measure.references[0])

    @cached_property
    def baseline(self) -> np.ndarray:
        return self.measure.baseline(self.references, self.groups)

    @cached_property
    def held(self) -> int:
        return self.measure.held(self.references, self.groups)

    @cached_property
    def allowed(self) -> int:
        return self.goal.allowed(self.measure.whole(self.held))

    def count(self, family: SubsetFamily, buckets: Buckets | None = None) -> np.ndarray:
        """Count one of a series of families that differ little, where the last one's sums may be reused."""
        buckets = buckets or self.measure.buckets
        counts = self.counter.count_incrementally(family, buckets, self.groups)
        return self.counter.count(family, buckets, self.groups, self.groups) if counts is None else counts

    def count_afresh(self, family: SubsetFamily) -> np.ndarray:
        return self.counter.count(family, self.measure.buckets, self.groups, self.groups)

    def lost(self, family: SubsetFamily) -> np.ndarray:
        """Return what each variant loses."""
        measure, groups, baseline = self.measure, self.groups, self.baseline
        if measure.is_monotone or self.definition.relation.partitions or len(groups) <= _MOST_COUNTED_AT_ONCE:
            return measure.lost(self.count(family), groups, baseline)
        # Most pairs are support, which matters only to a group that is certain in the model and has a conflict.
        against = measure.buckets._replace(of=np.where(measure.buckets.of > 0, measure.buckets.of, np.int16(UNCOUNTED)))
        doubtful = baseline > 0
        doubtful[baseline > 0] = self.counter.count(family, against, groups.where(doubtful), groups).any(axis=(0, 1, 2))
        targets = groups.where(doubtful)
        return measure.lost(self.counter.count(family, measure.buckets, targets, groups), targets, baseline[doubtful])

    def dispensable(self, subset: Sequence[int], among: Sequence[int]) -> list[int]:
        """Return those of `among` that the subset can do without, each on its own."""
        for loss_of in (self._lost_at_least, self.lost):
            lost = loss_of(SubsetFamily(subset, among, dropping=True))[1:] if among else ()
            among = [attribute for attribute, own in zip(among, lost, strict=True) if own <= self.allowed]
        return list(among)

    def _lost_at_least(self, family: SubsetFamily) -> np.ndarray:
        """Return what a sample of the groups loses. This lower bound usually shows that an attribute is needed."""
        if self.definition.relation.partitions or len(self.groups) <= _MOST_COUNTED_AT_ONCE:
            return np.zeros(family.variants)
        sampled = np.arange(len(self.groups)) // _RUN % _ONE_RUN_IN == 0
        targets = self.groups.where(sampled)
        counts = self.counter.count(family, self.measure.buckets, targets, self.groups)
        return self.measure.lost(counts, targets, self.baseline[sampled])

    def core(self) -> list[int]:
        everything = range(self.width)
        return sorted(set(everything) - set(self.dispensable(everything, everything)))
