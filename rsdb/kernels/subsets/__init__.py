"""Counting neighbours under many subsets of the attributes in one pass, for reducts.

Besides `in_numpy` and `compiled`, three methods take the inputs on which they are several times faster:
`partitions` where only equal objects are related, `merging` for a few attributes under which
neighbourhoods are vast, and `distances` for a long series of passes over a wide table.
"""

from dataclasses import replace

import numpy as np

from rsdb.kernels import dispatch
from rsdb.kernels.rule import Rule
from rsdb.kernels.subsets import in_numpy, merging, partitions
from rsdb.kernels.subsets.inputs import Buckets, CountPlan, Groups, SubsetFamily
lazy import rsdb.kernels.subsets.compiled as compiled
lazy from rsdb.kernels.subsets.distances import Distances

_MOST_MERGED = 3
_CROWD = 4_000  # Comparing a group with so many neighbours costs as much as its share of building a tree.
_SAMPLE = 16
_FEWEST_FOR_DISTANCES = 64
_MOST_GROUPS_FOR_DISTANCES = 6_000  # They take at most 290 MB.


class SubsetCounter:
    """Counts under one rule, for all the passes of a search.

    `rule` has no allowance for mismatches. `model_budget` is the budget with the model's allowance.
    """

    def __init__(self, rule: Rule, model_budget: float) -> None:
        self.rule, self._model_budget = rule, model_budget
        self._work_so_far = 0
        self._distances: dict[bytes, Distances] = {}

    def count(self, family: SubsetFamily, buckets: Buckets, targets: Groups, sources: Groups) -> np.ndarray:
        """Sum the weights of the sources in each target's neighbourhood, as [variant, cone, bucket, target].

        Groups that `partitions.coded` has numbered can be counted only among themselves.
        """
        counts, penalty = buckets.zeros(family, len(targets)), self.rule.penalty
        if len(targets) == 0 or len(sources) == 0:
            return counts
        work = _work(family, len(targets) * len(sources) * len(buckets.of))
        if targets.columns.dtype.kind == "i":
            assert targets is sources
            partitions.count(family, targets, counts[:, 0])
        elif self._is_crowded(family, buckets, targets, sources):
            merging.count(self.rule, family, buckets, targets, sources, counts)
        elif self._use_compiled(work):
            compiled.count(penalty, self._plan(family, buckets), targets, sources, buckets.of, counts, work)
        else:
            in_numpy.count(penalty, self._plan(family, buckets), targets, sources, buckets.of, counts)
        return counts

    def count_incrementally(self, family: SubsetFamily, buckets: Buckets, groups: Groups) -> np.ndarray | None:
        """Count the groups among themselves from the sums of the last such call, which must have had the same groups.

        Return None if that would be no faster than `count`.
        """
        rule, key = self.rule, buckets.of.tobytes()
        if key not in self._distances:
            is_wide = rule.budget > 0 and len(rule.parameters) >= _FEWEST_FOR_DISTANCES
            fits = is_wide and 0 < len(groups) <= _MOST_GROUPS_FOR_DISTANCES
            if not (fits and self._use_compiled(_work(family, len(groups) ** 2))):
                return None
            self._distances[key] = Distances(rule, buckets, groups)
        return self._distances[key].count(family)

    def _plan(self, family: SubsetFamily, buckets: Buckets) -> CountPlan:
        return CountPlan(
            base=np.array(family.base, np.int64),
            toggled=np.array(family.toggled, np.int64),
            dropping=family.dropping,
            parameters=np.asarray(self.rule.parameters, float),
            budget=float(self._model_budget if family.as_model else self.rule.budget),
            exempt_budget=float(self._model_budget if buckets.exempts else -1),
        )

    def _is_crowded(self, family: SubsetFamily, buckets: Buckets, targets: Groups, sources: Groups) -> bool:
        """Return whether the subsets are small, and a sample of the targets has very many neighbours under them."""
        widest = len(family.base) + bool(family.toggled and not family.dropping)
        if widest > _MOST_MERGED or min(len(targets), len(sources)) < _CROWD or buckets.exempts or family.as_model:
            return False
        sample = targets.where(np.arange(len(targets)) % (len(targets) // _SAMPLE + 1) == 0)
        unweighted = replace(sources, weights=np.ones(len(sources), np.int64))
        base = SubsetFamily(family.base[: len(family.base) - family.dropping])
        counts = buckets.zeros(base, len(sample))
        in_numpy.count(self.rule.penalty, self._plan(base, buckets), sample, unweighted, buckets.of[:1], counts)
        return counts.sum() * len(targets) >= _CROWD * len(sample) * len(sources)

    def _use_compiled(self, work: int) -> bool:
        """Choose the backend. A search makes many passes, so the earlier ones count towards loading the kernel."""
        self._work_so_far += work
        return dispatch.use_compiled(("subsets", self.rule.penalty), work, work // 2 + self._work_so_far // 8)


def _work(family: SubsetFamily, pairs: int) -> int:
    return dispatch.work_of(pairs, len(family.base) + 2 * len(family.toggled))
