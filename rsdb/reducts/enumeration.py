"""Every reduct. Subsets are bit masks here, and the attributes that must stay are in none of them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from rsdb.errors import Error
from rsdb.progress import progress
from rsdb.reducts.probe import Probe
from rsdb.reducts.problem import Problem

MOST_PASSES = 20_000
MOST_CASES_PASSED = 100_000_000  # So a large model gets fewer passes,
FEWEST_PASSES = 200  # but these at least.
MOST_STEPS = 3_000_000


def all_reducts(problem: Problem, limit: int) -> list[list[int]]:
    """Smallest first, then by column order."""
    search, found = _Search(problem), []
    with progress("Listing reducts"):
        for mask in search.by_obstacles() if problem.judge.is_monotone else search.exhaustively():
            found.append(sorted(search.subset(mask)))
            if len(found) > limit:
                raise Error(
                    f'Model "{problem.definition.name}" has more reducts than the limit of {limit:,}.\n'
                    "Raise limit= (--limit), or narrow them down with include= (--include)."
                )
    return sorted(found, key=lambda subset: (len(subset), subset))


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.free = sorted(set(range(problem.width)) - set(problem.goal.include))
        self.most_passes = min(max(MOST_CASES_PASSED // max(len(problem.cases), 1), FEWEST_PASSES), MOST_PASSES)
        self.passes = self.steps = 0

    def subset(self, mask: int) -> list[int]:
        return [*self.problem.goal.include, *(self.free[bit] for bit in _bits(mask))]

    def by_obstacles(self) -> Iterator[int]:
        """An obstacle is a set of attributes of which every sufficient subset has one.

        A least subset that meets all known obstacles is either a reduct, or leads to a new obstacle.
        """
        obstacles: list[int] = []
        reducts: set[int] = set()
        while True:
            known, outdated = len(obstacles), 0
            for mask in self._least_meeting(sorted(obstacles, key=int.bit_count)):
                if mask in reducts:
                    continue
                if not all(mask & obstacle for obstacle in obstacles[known:]):
                    if (outdated := outdated + 1) > len(reducts):  # Starting over now costs less.
                        break
                elif self._suffice(mask)[0]:
                    reducts.add(mask)
                    yield mask
                else:
                    obstacles.append(self._obstacle(mask))
            if len(obstacles) == known:
                return

    def exhaustively(self) -> Iterator[int]:
        """Where a larger subset can lose more, no subset says anything about another."""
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

    def _obstacle(self, mask: int) -> int:
        """The attributes left over once an insufficient subset has grown as far as it can stay so."""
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

    def _least_meeting(self, obstacles: Sequence[int]) -> Iterator[int]:
        """The masks that meet every obstacle, and in which each attribute is alone in meeting some."""
        meets = [0] * len(self.free)
        for number, obstacle in enumerate(obstacles):
            for bit in _bits(obstacle):
                meets[bit] |= 1 << number
            self._spend(steps=obstacle.bit_count() // 4)
        pending: list[tuple[int, list[int], int, int]] = [(0, [], (1 << len(obstacles)) - 1, -1)]
        while pending:
            mask, met_alone, unmet, allowed = pending.pop()
            if not unmet:
                yield mask
                continue
            choices = obstacles[next(_bits(unmet))] & allowed
            self._spend(steps=choices.bit_count() * (1 + len(met_alone) // 16))
            for bit in _bits(choices):
                allowed &= ~(1 << bit)
                still_alone = [alone & ~meets[bit] for alone in met_alone]
                if all(still_alone):
                    pending.append((mask | 1 << bit, [*still_alone, unmet & meets[bit]], unmet & ~meets[bit], allowed))

    def _suffice(self, mask: int, added: Sequence[int] = ()) -> np.ndarray:
        """Whether the subset is sufficient, and whether it is with each one of `added`."""
        self._spend(passes=1)
        return self.problem.lost(Probe(self.subset(mask), [self.free[bit] for bit in added])) <= self.problem.allowed

    def _spend(self, passes: int = 0, steps: int = 0) -> None:
        self.passes, self.steps = self.passes + passes, self.steps + steps
        if self.passes > self.most_passes or self.steps > MOST_STEPS:
            spent = f"{self.most_passes:,} passes over its objects" if passes else f"{MOST_STEPS:,} search steps"
            raise Error(
                f'Listing every reduct of model "{self.problem.definition.name}" takes more than {spent}.\n'
                "Ask for one with `reduct`, or narrow them down with include= (--include)."
            )


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1
