"""One rule: add conditions until it may stand, drop those it can spare, and loosen the rest."""

from dataclasses import dataclass
from itertools import accumulate
from operator import and_

import numpy as np

from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import MISSING, Condition
from rsdb.rules.objects import Objects
from rsdb.rules.splitting import SAMPLE, best_condition
from rsdb.settings.thresholds import Thresholds


@dataclass
class Concept:
    """What one class's rules of one kind must do."""

    members: Bits
    wanted: Bits
    """The members to cover."""
    outside: Bits
    """The objects outside the approximation."""
    thresholds: Thresholds | None
    """Those whose POS test a rule's confidence must pass."""
    signs: tuple[str, ...]

    def is_confident(self, matched: Bits) -> bool:
        if self.thresholds is None:
            return True
        support, size = bits.count(matched & self.members), bits.count(matched)
        return support == size or bool(self.thresholds.accepts(np.array(support), np.array(size)))


class Draft:
    """A rule in the making, which is to cover as many of `goals` as it can."""

    def __init__(self, objects: Objects, concept: Concept, goals: Bits) -> None:
        self.objects, self.concept, self.goals = objects, concept, goals
        self.conditions: list[Condition] = []
        self.matched, self.barred = objects.all, concept.outside

    def finish(self) -> bool:
        """Whether it became a rule. If not, the goals that it matches cannot have one."""
        if not self._grow():
            return False
        self._prune()
        if self._loosen():
            self._prune()
        return True

    def _stands(self, matched: Bits) -> bool:
        return not (matched & self.barred).any() and self.concept.is_confident(matched)

    def _grow(self) -> bool:
        while not self._stands(self.matched):
            barred = self.matched & self.barred
            bad = barred if barred.any() else self.matched & ~self.concept.members
            condition = best_condition(self.objects, self.matched & self.goals, bad, self.concept.signs)
            if condition is not None:
                self.conditions.append(condition)
                self.matched = self.matched & self.objects.meeting(condition)
            elif bad is barred:
                # These dominate the goals, so no monotone rule can leave them out: its confidence must bear them.
                spared = np.zeros(64 * len(bad), bool)
                spared[bits.rows(bad, SAMPLE)] = True
                self.barred = self.barred & ~bits.pack(spared)
            else:
                return False
        return True

    def _prune(self) -> None:
        before = None
        while before != len(self.conditions):  # With fewer conditions the confidence may rise, and spare another.
            before, kept, self.matched = len(self.conditions), [], self.objects.all
            for condition, later in zip(self.conditions, self._later(), strict=True):
                if not self._stands(self.matched & later):
                    kept.append(condition)
                    self.matched = self.matched & self.objects.meeting(condition)
            self.conditions = kept

    def _loosen(self) -> bool:
        """Open each condition to the wanted objects that it alone shuts out, as far as no barred one gets in."""
        earlier, before = self.objects.all, list(self.conditions)
        for number, (condition, later) in enumerate(zip(before, self._later(), strict=True)):
            others = earlier & later
            loosened = self._with_more_values if condition.sign == "in" else self._with_further_bound
            looser = loosened(condition, others & ~self.objects.meeting(condition))
            if looser != condition and self._stands(others & self.objects.meeting(looser)):
                self.conditions[number] = looser
            earlier = earlier & self.objects.meeting(self.conditions[number])
        self.matched = earlier
        return self.conditions != before

    def _later(self) -> list[Bits]:
        """For each condition, the objects that meet all those after it."""
        meeting = map(self.objects.meeting, reversed(self.conditions))
        return list(accumulate(meeting, and_, initial=self.objects.all))[-2::-1]

    def _with_more_values(self, condition: Condition, shut_out: Bits) -> Condition:
        axis = self.objects.axes[condition.axis]
        if not (axis.attribute.nominal and (shut_out & self.goals).any()):
            return condition
        good, bad = (set(axis.codes[bits.rows(shut_out & side)].tolist()) for side in (self.goals, self.barred))
        return condition._replace(codes=tuple(sorted({*condition.codes, *(good - bad)})))

    def _with_further_bound(self, condition: Condition, shut_out: Bits) -> Condition:
        axis, (start,) = self.objects.axes[condition.axis], condition.codes

        def distances(side: Bits) -> np.ndarray:
            codes = axis.codes[bits.rows(shut_out & side)]
            return abs(codes[codes != MISSING].astype(np.int64) - start)

        step, end = (1, axis.top) if condition.sign == "<=" else (-1, 1)
        good, bad = distances(self.concept.wanted), distances(self.barred)
        wall = int(bad.min(initial=abs(end - start) + 1))
        reach = int(good[good < wall].max(initial=0))
        if not axis.monotone:  # Leave a margin on both sides. A monotone rule claims only what an object has shown.
            reach = (reach + wall - 1) // 2 if len(bad) else wall - 1
        return condition._replace(codes=(start + step * reach,))
