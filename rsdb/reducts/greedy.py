"""Finding one reduct: add the attribute that helps most until the loss is allowed, and then prune."""

from collections.abc import Sequence

import numpy as np

from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.progress import progress
from rsdb.reducts.measures import weighted_sum
from rsdb.reducts.problem import Problem


def reduct(problem: Problem, start: Sequence[int]) -> list[int]:
    """Return a reduct that grows out of `start`. If `start` is a reduct already, it is returned."""
    return pruned(problem, grown(problem, start))


def grown(problem: Problem, start: Sequence[int]) -> list[int]:
    """Add attributes to `start` until it is sufficient. Ties go to fewer conflicts, and then to column order."""
    measure, chosen = problem.measure, list(start)
    candidates = sorted(set(range(problem.width)) - set(chosen))
    unsettled = _Unsettled(problem)
    with progress("Adding attributes") as advance:
        while candidates:
            counts = unsettled.count(SubsetFamily(chosen, candidates))
            lost, conflicts = measure.lost(counts, unsettled.targets, unsettled.baseline), measure.conflicts(counts)
            if lost[0] <= problem.allowed:
                break
            tied = np.flatnonzero(lost[1:] == lost[1:].min()) + 1
            best = tied[weighted_sum(conflicts[tied, 0], unsettled.targets.weights).argmin()]
            chosen.append(candidates.pop(best - 1))
            if lost[best] <= problem.allowed:
                break
            if len(candidates) == 1:  # It is needed, and has no rival.
                return chosen + candidates
            unsettled.narrow(conflicts[best])
            advance(1)
    return chosen


def pruned(problem: Problem, sufficient: Sequence[int]) -> list[int]:
    """Remove the dispensable attributes, last added first, in as many rounds as it takes."""
    kept = list(sufficient)
    candidates = queue = [attribute for attribute in reversed(kept) if attribute not in problem.goal.include]
    with progress("Pruning attributes") as advance:
        while dispensable := problem.dispensable(kept, candidates):
            removed = dispensable[0]
            kept.remove(removed)
            position = queue.index(removed)
            queue = queue[position + 1 :] + queue[:position]
            # Only where dependency is not monotone can a removal make another attribute dispensable.
            candidates = dispensable[1:] if problem.measure.is_monotone else queue
            advance(1)
    return kept


class _Unsettled:
    """The groups on which the next attribute can still make a difference, and their possible neighbours."""

    def __init__(self, problem: Problem) -> None:
        self.targets = self.sources = problem.groups
        self.baseline, self._problem = problem.baseline, problem
        self._rows = np.arange(len(problem.groups))

    def count(self, family: SubsetFamily) -> np.ndarray:
        problem, buckets = self._problem, self._problem.measure.buckets
        if (counts := problem.counter.count_incrementally(family, buckets, problem.groups)) is not None:
            return counts if self.targets is problem.groups else counts[..., self._rows]
        return problem.counter.count(family, buckets, self.targets, self.sources)

    def narrow(self, conflicts: np.ndarray) -> None:
        """Drop the targets that have no conflicts left, since further attributes cannot add any."""
        measure, relation = self._problem.measure, self._problem.definition.relation
        unsettled = conflicts.max(axis=0) > 0
        self.targets = self.targets.where(unsettled)
        self.baseline, self._rows = self.baseline[unsettled], self._rows[unsettled]
        if relation.partitions or (measure.is_monotone and len(conflicts) == relation.targets.cones):
            self.sources = self.targets  # A group with no conflict is then counted by none that has one.
