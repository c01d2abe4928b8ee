"""Finding the granules on which a change can alter what a tracked reduct loses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsdb.kernels.point_index import PointIndex
from rsdb.kernels.rule import Rule
from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.state import granules, neighbors
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_MOST_SHARES = 4  # More searches would find fewer granules, but take longer than those do.
_ALWAYS_SEARCHED, _GRANULES_PER_POINT = 2, 8_000  # For more points than these allow, reading every granule is quicker.
_MOST_ATTRIBUTES = 64  # Boxes over more of them prune too little.
_MOST_CACHED_NUMBERS = 1 << 25
_ROUNDING = 1 + 1e-9  # The counts sum the penalties in another order.


def near(state: ModelState, moved: Granules, family: SubsetFamily) -> Granules:
    """Return at least the granules that are related to a moved one in the model, or under a family that drops."""
    definition, space = state.definition, state.definition.space
    is_few = len(moved) <= _ALWAYS_SEARCHED + state.totals.granules // _GRANULES_PER_POINT
    # A cone holds much of the table, and a long number has several coordinates.
    is_local = space.rule.is_symmetric and space.width == len(space.attributes) <= _MOST_ATTRIBUTES
    if not (is_few and is_local) or (index := _index(state)) is None:
        return neighbors.everything(state)
    strict = definition.relation.strict().rule(definition.attributes)
    # A pair that is related without one attribute is also related without the share that holds it.
    shares = np.array_split(np.array(family.toggled, int), min(len(family.toggled), _MOST_SHARES) or 1)
    rules = [_restricted(strict, list(set(family.base) - set(share))) for share in shares]
    if space.rule.budget != strict.budget:
        rules.append(space.rule._replace(budget=space.rule.budget * _ROUNDING))
    with np.errstate(invalid="ignore"):  # A missing value may be infinite.
        return neighbors.within(index, moved, [(rule, 0) for rule in rules])


def follow(state: ModelState, affected: Granules) -> None:
    """Add the new granules to the index that tracking keeps, or drop it if it has missed some or is mostly stale."""
    if (own := state.cache.reduct) is None:
        return
    new, totals = affected.take(np.flatnonzero(affected.ids > own.last_granule)), state.totals
    if own.last_granule + len(new) != totals.last_granule or len(own.points) > 2 * totals.granules:
        state.cache.reduct = None
    else:
        own.points.add(new.ids, new.points)
        own.last_granule = totals.last_granule


@dataclass
class _OwnIndex:
    """An index for a model that needs none itself. It keeps the granules that are gone, as they have no members."""

    points: PointIndex
    last_granule: int


def _index(state: ModelState) -> PointIndex | None:
    """Return an index of the granules. It is filled at once, since all of them would be read without it."""
    if not state.definition.relation.partitions:
        return neighbors.index_of(state, searches=state.totals.granules)
    if state.totals.granules * state.definition.space.width > _MOST_CACHED_NUMBERS:
        state.cache.reduct = None
        return None
    if state.cache.reduct is None:
        stored, points = granules.read_all(state), PointIndex(state.definition.space.width)
        order = np.lexsort(stored.points.T)  # These granules are stored in no spatial order.
        points.add(stored.ids[order], stored.points[order], are_sorted=True)
        state.cache.reduct = _OwnIndex(points, state.totals.last_granule)
    return state.cache.reduct.points


def _restricted(rule: Rule, subset: Sequence[int]) -> Rule:
    """Return the rule on a subset. The other attributes are stretched to nothing, so they add no penalty."""
    stretch = np.zeros(len(rule.stretch))
    stretch[subset] = rule.stretch[subset]
    return rule._replace(stretch=stretch, budget=rule.budget * _ROUNDING)
