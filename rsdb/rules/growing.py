"""Grows one rule: it adds conditions until the rule is valid, drops the needless ones, and loosens the rest."""

from dataclasses import dataclass
from itertools import accumulate
from operator import and_

import numpy as np

from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import MISSING, Condition
from rsdb.rules.splitting import best_condition
from rsdb.rules.training_set import TrainingSet
from rsdb.settings.thresholds import Thresholds


@dataclass
class Concept:
    """What the certain rules, or the possible rules, of one class must cover and avoid."""

    members: Bits
    required: Bits
    """The members that the rules should cover."""
    outside: Bits
    """The objects outside the approximation, which no rule should match."""
    thresholds: Thresholds | None
    """A certain rule's confidence must pass their POS test. Possible rules have none."""
    signs: tuple[str, ...]
    """The comparisons that a condition on an ordered attribute may use."""

    def is_confident(self, matched: Bits) -> bool:
        if self.thresholds is None:
            return True
        support, size = bits.count(matched & self.members), bits.count(matched)
        return support == size or bool(self.thresholds.accepts(np.array(support), np.array(size)))


class RuleGrower:
    """Grows a rule that matches as many of the `uncovered` objects as it can, and no `excluded` one."""

    def __init__(self, objects: TrainingSet, concept: Concept, uncovered: Bits) -> None:
        self.objects, self.concept, self.uncovered = objects, concept, uncovered
        self.conditions: list[Condition] = []
        self.matched, self.excluded = objects.all, concept.outside

    def run(self) -> bool:
        """Return whether a valid rule was found. If not, no rule can cover the objects in `matched`."""
        if not self._grow():
            return False
        self._prune()
        if self._loosen():
            self._prune()
        return True

    def _is_valid(self, matched: Bits) -> bool:
        return not (matched & self.excluded).any() and self.concept.is_confident(matched)

    def _grow(self) -> bool:
        while not self._is_valid(self.matched):
            excluded = self.matched & self.excluded
            bad = excluded if excluded.any() else self.matched & ~self.concept.members
            condition = best_condition(self.objects, self.matched & self.uncovered, bad, self.concept.signs)
            if condition is not None:
                self.conditions.append(condition)
                self.matched = self.matched & self.objects.meeting(condition)
            elif bad is excluded:
                # These dominate the objects to cover, so every monotone rule matches them. Let them in.
                admitted = np.zeros(64 * len(bad), bool)
                admitted[bits.rows(bad, self.objects.sample_size)] = True
                self.excluded = self.excluded & ~bits.pack(admitted)
            else:
                return False
        return True

    def _prune(self) -> None:
        """Drop each condition without which the rule is still valid."""
        before = None
        while before != len(self.conditions):  # Dropping one may raise the confidence, so that another can go.
            before, kept, self.matched = len(self.conditions), [], self.objects.all
            for condition, later in zip(self.conditions, self._later(), strict=True):
                if not self._is_valid(self.matched & later):
                    kept.append(condition)
                    self.matched = self.matched & self.objects.meeting(condition)
            self.conditions = kept

    def _loosen(self) -> bool:
        """Widen each condition as far as it admits no excluded object. Return whether any of them changed."""
        earlier, before = self.objects.all, list(self.conditions)
        for number, (condition, later) in enumerate(zip(before, self._later(), strict=True)):
            others = earlier & later
            loosened = self._with_more_values if condition.sign == "in" else self._with_further_bound
            looser = loosened(condition, others & ~self.objects.meeting(condition))
            if looser != condition and self._is_valid(others & self.objects.meeting(looser)):
                self.conditions[number] = looser
            earlier = earlier & self.objects.meeting(self.conditions[number])
        self.matched = earlier
        return self.conditions != before

    def _later(self) -> list[Bits]:
        """Return, for each condition, the objects that meet all those after it."""
        meeting = map(self.objects.meeting, reversed(self.conditions))
        return list(accumulate(meeting, and_, initial=self.objects.all))[-2::-1]

    def _with_more_values(self, condition: Condition, rejected: Bits) -> Condition:
        coded = self.objects.attributes[condition.attribute]
        if not (coded.attribute.nominal and (rejected & self.uncovered).any()):
            return condition
        good, bad = (set(coded.codes[bits.rows(rejected & side)].tolist()) for side in (self.uncovered, self.excluded))
        return condition._replace(codes=tuple(sorted({*condition.codes, *(good - bad)})))

    def _with_further_bound(self, condition: Condition, rejected: Bits) -> Condition:
        coded, (start,) = self.objects.attributes[condition.attribute], condition.codes

        def distances(side: Bits) -> np.ndarray:
            codes = coded.codes[bits.rows(rejected & side)]
            return abs(codes[codes != MISSING].astype(np.int64) - start)

        step, end = (1, coded.top) if condition.sign == "<=" else (-1, 1)
        good, bad = distances(self.concept.required), distances(self.excluded)
        limit = int(bad.min(initial=abs(end - start) + 1))
        shift = int(good[good < limit].max(initial=0))
        if not coded.monotone:  # Leave a margin on both sides. A monotone rule claims only what an object has shown.
            shift = (shift + limit - 1) // 2 if len(bad) else limit - 1
        return condition._replace(codes=(start + step * shift,))
