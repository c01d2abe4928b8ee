"""One reduct: add the attribute that helps most until nothing more is lost than allowed, then prune."""

from collections.abc import Sequence

import numpy as np

from rsdb.progress import progress
from rsdb.reducts.judge import weighed
from rsdb.reducts.probe import Probe
from rsdb.reducts.problem import Problem


def reduct(problem: Problem, start: Sequence[int]) -> list[int]:
    """A reduct that grows out of `start`, which is its own answer if it is one already."""
    return pruned(problem, grown(problem, start))


def grown(problem: Problem, start: Sequence[int]) -> list[int]:
    """`start`, followed by the attributes that make it sufficient. Ties: fewer conflicts, then column order."""
    judge, chosen = problem.judge, list(start)
    candidates = sorted(set(range(problem.width)) - set(chosen))
    unsettled = _Unsettled(problem)
    with progress("Adding attributes") as advance:
        while candidates:
            counts = unsettled.count(Probe(chosen, candidates))
            lost, conflicts = judge.lost(counts, unsettled.targets, unsettled.stakes), judge.conflicts(counts)
            if lost[0] <= problem.allowed:
                break
            tied = np.flatnonzero(lost[1:] == lost[1:].min()) + 1
            best = tied[weighed(conflicts[tied, 0], unsettled.targets.weights).argmin()]
            chosen.append(candidates.pop(best - 1))
            if lost[best] <= problem.allowed:
                break
            if len(candidates) == 1:  # It is needed, and has no rival.
                return chosen + candidates
            unsettled.narrow(conflicts[best])
            advance(1)
    return chosen


def pruned(problem: Problem, sufficient: Sequence[int]) -> list[int]:
    """Remove what can go, last added first, in as many rounds as it takes."""
    kept = list(sufficient)
    suspects = turns = [attribute for attribute in reversed(kept) if attribute not in problem.goal.include]
    with progress("Pruning attributes") as advance:
        while dispensable := problem.dispensable(kept, suspects):
            removed = dispensable[0]
            kept.remove(removed)
            turn = turns.index(removed)
            turns = turns[turn + 1 :] + turns[:turn]
            # Only where dependency is not monotone can a removal make another attribute dispensable.
            suspects = dispensable[1:] if problem.judge.is_monotone else turns
            advance(1)
    return kept


class _Unsettled:
    """The cases on which the next attribute can still make a difference, and those that bear on them."""

    def __init__(self, problem: Problem) -> None:
        self.targets = self.sources = problem.cases
        self.stakes, self._problem = problem.stakes, problem
        self._rows = np.arange(len(problem.cases))

    def count(self, probe: Probe) -> np.ndarray:
        problem, bands = self._problem, self._problem.judge.bands
        if (counts := problem.counter.count_in_series(probe, bands, problem.cases)) is not None:
            return counts if self.targets is problem.cases else counts[..., self._rows]
        return problem.counter.count(probe, bands, self.targets, self.sources)

    def narrow(self, conflicts: np.ndarray) -> None:
        """Given the targets' conflicts under the attributes so far, which more can only take away."""
        judge, relation = self._problem.judge, self._problem.definition.relation
        unsettled = conflicts.max(axis=0) > 0
        self.targets, self.stakes, self._rows = (
            self.targets.where(unsettled),
            self.stakes[unsettled],
            self._rows[unsettled],
        )
        if relation.partitions or (judge.is_monotone and len(conflicts) == relation.targets.cones):
            self.sources = self.targets  # A case with no conflict is then counted by none that has one.
