"""Sequential covering: the classes take turns to grow a rule, and then the rules that can be spared go."""

import heapq
from collections.abc import Callable, Sequence
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from rsdb.progress import progress
from rsdb.relations.targets import Target
from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import Condition, Phrase
from rsdb.rules.growing import Concept, Draft
from rsdb.rules.objects import Objects
from rsdb.state.model_state import ModelState
from rsdb.state.regions import BND, NEG

KINDS = ("certain", "possible")
_PATIENCE = 10  # Rules in a row below min_support, after which a class gives up.


class DecisionRule(NamedTuple):
    target: Target
    kind: str
    conditions: list[Phrase]
    support: int
    size: int
    members: int
    uncovered: int


class RuleSet(NamedTuple):
    decision: str
    classes: list[str]
    monotone: bool
    rules: list[DecisionRule]
    notes: list[str]
    """What the rules leave out, and why."""
    was_cut: bool


class _Found(NamedTuple):
    conditions: list[Condition]
    matched: Bits
    support: int
    size: int


class _Cover:
    """The rules of one kind for one class or union."""

    def __init__(self, objects: Objects, target: Target, kind: str) -> None:
        region, members = objects.regions(target), objects.members(target)
        boundary, negative = bits.pack(region == BND), bits.pack(region == NEG)
        signs = ("<=", ">=") if not objects.monotone else ("<=",) if target.cone else (">=",)
        if kind == "certain":
            outside, thresholds = boundary | negative, objects.definition.thresholds_of(target.name)
            self.concept = Concept(members, members & ~outside, outside, thresholds, signs)
        else:
            self.concept = Concept(members, members & boundary, negative, None, signs)
        self.target, self.goals = target, self.concept.wanted
        self.found: list[_Found] = []
        self.turns = self.misses = 0

    @property
    def claim(self) -> float:
        """Turns go as seats do under D'Hondt's method, so that a small class gets its first rules early."""
        return bits.count(self.goals) / (self.turns + 1) if self.misses < _PATIENCE else 0

    def implies(self, other: _Cover) -> bool:
        """Whether a rule for this target is one for the other too, as `>=3` is for `>=2`."""
        return other.target.first <= self.target.first and self.target.last <= other.target.last


def induce(state: ModelState, target: str | None, kinds: Sequence[str], min_support: int, limit: int | None) -> RuleSet:
    objects, rules, notes, was_cut = Objects(state), [], [], False
    targets = [each for each in objects.targets if target in (None, each.name)]
    for kind in kinds:
        covers = [_Cover(objects, each, kind) for each in targets]
        with progress(f"Finding {kind} rules", limit) as advance:
            is_whole = _take_turns(objects, covers, min_support, limit, advance)
        found, left = _spare(objects, covers, kind)
        rules += found
        if left:
            was_cut |= not is_whole
            wanted = sum(bits.count(cover.concept.wanted) for cover in covers)
            why = f"the search stopped at its limit of {limit or 0:,} rules. Raise limit, or set min_support"
            if is_whole:
                why = f"min_support is {min_support:,}" if min_support > 1 else "none was found that passes alpha"
            region = "POS" if kind == "certain" else "BND"
            notes.append(f"No {kind} rule covers {left:,} of the {wanted:,} members in {region}: {why}.")
    return RuleSet(state.definition.decision.name, objects.classes, objects.monotone, rules, notes, was_cut)


def _take_turns(
    objects: Objects, covers: list[_Cover], min_support: int, limit: int | None, advance: Callable[[int], None]
) -> bool:
    """Grow rules, and say whether the search came to its own end."""
    queue, turns = sorted((-cover.claim, number) for number, cover in enumerate(covers)), 0
    while queue:
        _, number = heapq.heappop(queue)
        cover = covers[number]
        if not cover.claim:
            continue
        if turns == limit:
            return False
        draft = Draft(objects, cover.concept, cover.goals)
        is_rule = draft.finish()
        cover.goals, cover.turns, turns = cover.goals & ~draft.matched, cover.turns + 1, turns + 1
        support = bits.count(draft.matched & cover.concept.members)
        cover.misses = cover.misses + 1 if support < min_support else 0
        if is_rule and support >= min_support:
            cover.found.append(_Found(draft.conditions, draft.matched, support, bits.count(draft.matched)))
            for wider in filter(cover.implies, covers if objects.monotone else ()):
                wider.goals = wider.goals & ~(draft.matched & cover.concept.wanted)  # Whichever rules stay cover these.
        heapq.heappush(queue, (-cover.claim, number))
        advance(1)
    return True


def _spare(objects: Objects, covers: list[_Cover], kind: str) -> tuple[list[DecisionRule], int]:
    """The rules that cover something that no other does, and how many wanted objects they leave."""
    rules, left, settled = [], 0, np.zeros_like(objects.all)
    previous = None
    for cover in sorted(covers, key=lambda cover: (cover.target.cone, cover.target.last - cover.target.first)):
        if not (previous and previous.implies(cover)):  # Unions come narrowest first.
            settled = np.zeros_like(settled)
        wanted, previous, kept = cover.concept.wanted, cover, []
        weakest_first = sorted(cover.found, key=lambda found: -found.support)[::-1]
        stronger = list(accumulate((found.matched for found in reversed(weakest_first)), or_, initial=settled))
        uncovered, members = wanted & ~settled, bits.count(cover.concept.members)
        for found, others in zip(weakest_first, stronger[-2::-1], strict=True):
            if (found.matched & wanted & ~(others | settled)).any():
                kept.append(found)
                settled = settled | found.matched
        for found in reversed(kept):
            uncovered = uncovered & ~found.matched
            phrases = [objects.axes[each.axis].phrase(each) for each in sorted(found.conditions, key=_reading_order)]
            counts = found.support, found.size, members, bits.count(uncovered)
            rules.append(DecisionRule(cover.target, kind, phrases, *counts))
        left += bits.count(uncovered)
    return sorted(rules, key=lambda rule: (-rule.target.cone, rule.target.class_index)), left


def _reading_order(condition: Condition) -> tuple[int, bool]:
    return condition.axis, condition.sign == "<="
