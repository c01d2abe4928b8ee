"""Finding every reduct. A subset is a bit mask here, over the attributes that the goal does not already include."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from rsdb.errors import Error
from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.progress import progress
from rsdb.reducts.problem import Problem

_MOST_PASSES = 20_000
_FEWEST_PASSES = 200
_MOST_GROUPS_PASSED = 100_000_000  # A large model therefore gets fewer passes.


def all_reducts(
    problem: Problem, limit: int, most_passes: int | None = None, most_steps: int = 3_000_000
) -> list[list[int]]:
    """Return the reducts by size and then column order. A search that exceeds any of the limits is an error."""
    affordable = min(max(_MOST_GROUPS_PASSED // max(len(problem.groups), 1), _FEWEST_PASSES), _MOST_PASSES)
    search, found = _Enumeration(problem, most_passes or affordable, most_steps), []
    with progress("Listing reducts"):
        for mask in search.by_clauses() if problem.measure.is_monotone else search.exhaustively():
            found.append(sorted(search.subset(mask)))
            if len(found) > limit:
                raise Error(
                    f'Model "{problem.definition.name}" has more reducts than the limit of {limit:,}.\n'
                    "Raise limit= (--limit), or narrow them down with include= (--include)."
                )
    return sorted(found, key=lambda subset: (len(subset), subset))


class _Enumeration:
    def __init__(self, problem: Problem, most_passes: int, most_steps: int) -> None:
        self.problem, self.most_passes, self.most_steps = problem, most_passes, most_steps
        self.free = sorted(set(range(problem.width)) - set(problem.goal.include))
        self.passes = self.steps = 0

    def subset(self, mask: int) -> list[int]:
        return [*self.problem.goal.include, *(self.free[bit] for bit in _bits(mask))]

    def by_clauses(self) -> Iterator[int]:
        """Find the reducts as minimal hitting sets of the discernibility function's clauses, which are found on demand.

        A clause is a set of attributes of which every sufficient subset has at least one. A minimal
        subset that meets all known clauses is either a reduct, or leads to a new clause.
        """
        clauses: list[int] = []
        reducts: set[int] = set()
        while True:
            known, outdated = len(clauses), 0
            for mask in self._hitting_sets(sorted(clauses, key=int.bit_count)):
                if mask in reducts:
                    continue
                if not all(mask & clause for clause in clauses[known:]):
                    if (outdated := outdated + 1) > len(reducts):  # Starting over now costs less.
                        break
                elif self._suffice(mask)[0]:
                    reducts.add(mask)
                    yield mask
                else:
                    clauses.append(self._clause(mask))
            if len(clauses) == known:
                return

    def exhaustively(self) -> Iterator[int]:
        """Try every subset. This is needed where a larger subset can lose more than a smaller one."""
        width = len(self.free)
        if 1 << width > 2 * self.most_passes:
            raise Error(
                f'Model "{self.problem.definition.name}" has an alpha below 1, so listing its reducts means judging '
                f"every subset of {width:,} attributes, and the most at its size is {self.most_passes.bit_length()}.\n"
                'Use measure="entropy" (--measure entropy), or fix some attributes with include= (--include).'
            )
        sufficient = np.zeros(1 << width, bool)
        for mask in range(max(len(sufficient) // 2, 1)):
            later = range(mask.bit_length(), width)
            sufficient[[mask, *(mask | 1 << bit for bit in later)]] = self._suffice(mask, later)
        for mask in np.flatnonzero(sufficient).tolist():
            if not any(sufficient[mask ^ 1 << bit] for bit in _bits(mask)):
                yield mask

    def _clause(self, mask: int) -> int:
        """Grow an insufficient subset as far as it stays insufficient, and return the attributes left over."""
        everything = (1 << len(self.free)) - 1
        harmless = list(_bits(everything & ~mask))
        while harmless := [
            bit for bit, ends in zip(harmless, self._suffice(mask, harmless)[1:], strict=True) if not ends
        ]:
            grown = [mask := mask | 1 << bit for bit in harmless]
            longest = bisect_left(grown, True, lo=1, key=lambda each: self._suffice(each)[0])
            mask, harmless = grown[longest - 1], harmless[longest + 1 :]
            if not harmless:
                break
        return everything & ~mask

    def _hitting_sets(self, clauses: Sequence[int]) -> Iterator[int]:
        """Yield the masks that meet every clause, and in which each attribute is alone in meeting some."""
        meets = [0] * len(self.free)
        for number, clause in enumerate(clauses):
            for bit in _bits(clause):
                meets[bit] |= 1 << number
            self._spend(steps=clause.bit_count() // 4)
        pending: list[tuple[int, list[int], int, int]] = [(0, [], (1 << len(clauses)) - 1, -1)]
        while pending:
            mask, met_alone, unmet, allowed = pending.pop()
            if not unmet:
                yield mask
                continue
            choices = clauses[next(_bits(unmet))] & allowed
            self._spend(steps=choices.bit_count() * (1 + len(met_alone) // 16))
            for bit in _bits(choices):
                allowed &= ~(1 << bit)
                still_alone = [alone & ~meets[bit] for alone in met_alone]
                if all(still_alone):
                    pending.append((mask | 1 << bit, [*still_alone, unmet & meets[bit]], unmet & ~meets[bit], allowed))

    def _suffice(self, mask: int, added: Sequence[int] = ()) -> np.ndarray:
        """Return whether the subset is sufficient, and whether it is with each one of `added`."""
        self._spend(passes=1)
        return (
            self.problem.lost(SubsetFamily(self.subset(mask), [self.free[bit] for bit in added]))
            <= self.problem.allowed
        )

    def _spend(self, passes: int = 0, steps: int = 0) -> None:
        self.passes, self.steps = self.passes + passes, self.steps + steps
        if self.passes > self.most_passes or self.steps > self.most_steps:
            spent = f"{self.most_passes:,} passes over its objects" if passes else f"{self.most_steps:,} search steps"
            raise Error(
                f'Listing every reduct of model "{self.problem.definition.name}" takes more than {spent}.\n'
                "Ask for one with `reduct`, or narrow them down with include= (--include)."
            )


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1
