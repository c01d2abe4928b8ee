"""Sequential covering: it grows rules until the approximations are covered, and then drops the redundant ones."""

import heapq
from collections.abc import Callable
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from rsdb.arguments import choice, whole
from rsdb.progress import progress
from rsdb.relations.targets import Target
from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import Condition, Wording
from rsdb.rules.growing import Concept, RuleGrower
from rsdb.rules.training_set import TrainingSet
from rsdb.state.model_state import ModelState
from rsdb.state.regions import BND, NEG

_REGIONS = {"certain": "POS", "possible": "BND"}  # The region whose members each kind of rule covers.
_PATIENCE = 10  # A class gives up after this many rules in a row fall below min_support.


class DecisionRule(NamedTuple):
    target: Target
    kind: str
    conditions: list[Wording]
    support: int
    size: int
    members: int
    uncovered: int  # The required members that this rule and those before it leave.


class RuleSet(NamedTuple):
    decision: str
    classes: list[str]
    monotone: bool
    rules: list[DecisionRule]
    notes: list[str]
    """Sentences that say what the rules leave out, and why."""
    hit_limit: bool


class _GrownRule(NamedTuple):
    conditions: list[Condition]
    matched: Bits
    support: int
    size: int


class _Cover:
    """The search for the rules of one kind for one class or union."""

    def __init__(self, objects: TrainingSet, target: Target, kind: str) -> None:
        region, members = objects.regions(target), objects.members(target)
        boundary, negative = bits.pack(region == BND), bits.pack(region == NEG)
        signs = ("<=", ">=") if not objects.monotone else ("<=",) if target.cone else (">=",)
        if kind == "certain":
            outside, thresholds = boundary | negative, objects.definition.thresholds_of(target.name)
            self.concept = Concept(members, members & ~outside, outside, thresholds, signs)
        else:
            self.concept = Concept(members, members & boundary, negative, None, signs)
        self.target, self.uncovered = target, self.concept.required
        self.found: list[_GrownRule] = []
        self.attempts = self.misses = 0

    @property
    def priority(self) -> float:
        """The priority falls with each attempt, so that a small class gets its first rules early."""
        return bits.count(self.uncovered) / (self.attempts + 1) if self.misses < _PATIENCE else 0

    def implies(self, other: _Cover) -> bool:
        """Return whether a rule for this target is one for the other too, as `>=3` is for `>=2`."""
        return other.target.first <= self.target.first and self.target.last <= other.target.last


def induce(
    state: ModelState,
    target: str | None = None,
    kind: str | None = None,
    min_support: int = 1,
    limit: int | None = None,
    sample_size: int = 256,
) -> RuleSet:
    """Find the rules of one class or union, or of all. The other arguments are those of `Model.rules`.

    Conditions are compared on `sample_size` objects of each side. The chosen one is applied to all objects.
    """
    if kind is not None:
        choice(kind, "kind", *_REGIONS)
    min_support, limit = whole(min_support, "min_support", 1), None if limit is None else whole(limit, "limit", 1)
    objects, rules, notes, hit_limit = TrainingSet(state, sample_size), [], [], False
    for each_kind in [kind] if kind else _REGIONS:
        covers = [_Cover(objects, each, each_kind) for each in objects.targets if target in (None, each.name)]
        with progress(f"Finding {each_kind} rules", limit) as advance:
            is_complete = _grow_rules(objects, covers, min_support, limit, advance)
        found, left = _drop_redundant(objects, covers, each_kind)
        rules += found
        if left:
            hit_limit |= not is_complete
            required = sum(bits.count(cover.concept.required) for cover in covers)
            why = f"the search stopped at its limit of {limit or 0:,} rules. Raise limit, or set min_support"
            if is_complete:
                why = f"min_support is {min_support:,}" if min_support > 1 else "none was found that passes alpha"
            region = _REGIONS[each_kind]
            notes.append(f"No {each_kind} rule covers {left:,} of the {required:,} members in {region}: {why}.")
    return RuleSet(state.definition.decision.name, objects.classes, objects.monotone, rules, notes, hit_limit)


def _grow_rules(
    objects: TrainingSet, covers: list[_Cover], min_support: int, limit: int | None, advance: Callable[[int], None]
) -> bool:
    """Grow one rule at a time, for the cover with the highest priority. Return False if `limit` stops the search."""
    queue, attempts = sorted((-cover.priority, number) for number, cover in enumerate(covers)), 0
    while queue:
        _, number = heapq.heappop(queue)
        cover = covers[number]
        if not cover.priority:
            continue
        if attempts == limit:
            return False
        grower = RuleGrower(objects, cover.concept, cover.uncovered)
        is_rule = grower.run()
        cover.uncovered, cover.attempts, attempts = cover.uncovered & ~grower.matched, cover.attempts + 1, attempts + 1
        support = bits.count(grower.matched & cover.concept.members)
        cover.misses = cover.misses + 1 if support < min_support else 0
        if is_rule and support >= min_support:
            cover.found.append(_GrownRule(grower.conditions, grower.matched, support, bits.count(grower.matched)))
            # Even if this rule is dropped later, others of its union will cover these objects.
            for wider in filter(cover.implies, covers if objects.monotone else ()):
                wider.uncovered = wider.uncovered & ~(grower.matched & cover.concept.required)
        heapq.heappush(queue, (-cover.priority, number))
        advance(1)
    return True


def _drop_redundant(objects: TrainingSet, covers: list[_Cover], kind: str) -> tuple[list[DecisionRule], int]:
    """Return the rules that cover something that no other does, and the number of required objects left uncovered."""
    rules, left, covered = [], 0, np.zeros_like(objects.all)
    previous = None
    for cover in sorted(covers, key=lambda cover: (cover.target.cone, cover.target.last - cover.target.first)):
        if not (previous and previous.implies(cover)):  # Unions come narrowest first.
            covered = np.zeros_like(covered)
        required, previous, kept = cover.concept.required, cover, []
        weakest_first = sorted(cover.found, key=lambda found: -found.support)[::-1]
        stronger = list(accumulate((found.matched for found in reversed(weakest_first)), or_, initial=covered))
        uncovered, members = required & ~covered, bits.count(cover.concept.members)
        for found, others in zip(weakest_first, stronger[-2::-1], strict=True):
            if (found.matched & required & ~(others | covered)).any():
                kept.append(found)
                covered = covered | found.matched
        for found in reversed(kept):
            uncovered = uncovered & ~found.matched
            wording = [
                objects.attributes[each.attribute].wording(each)
                for each in sorted(found.conditions, key=_reading_order)
            ]
            counts = found.support, found.size, members, bits.count(uncovered)
            rules.append(DecisionRule(cover.target, kind, wording, *counts))
        left += bits.count(uncovered)
    return sorted(rules, key=lambda rule: (-rule.target.cone, rule.target.class_index)), left


def _reading_order(condition: Condition) -> tuple[int, bool]:
    return condition.attribute, condition.sign == "<="
