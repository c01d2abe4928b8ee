"""Keeping a reduct through a change, by the pairs that contain a changed object.

What is lost under the reduct, and under it without each attribute, is a sum over the groups. While
those sums say that it is still a reduct, nothing else is looked at.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rsdb.kernels.subsets.inputs import Groups, SubsetFamily
from rsdb.kernels.tally import Tally
from rsdb.reducts import candidates, greedy, reading, storage
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.measures import MEASURES, Measure
from rsdb.reducts.problem import Problem, counter_for
from rsdb.reducts.storage import LossSums, Tracked
from rsdb.state import views
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_MOST_MOVED_BY_PAIRS = 500  # Beyond this, refining all the partitions again costs less than the pairs.


def start(state: ModelState, goal: Goal) -> list[int]:
    """Find a reduct, begin to track it, and return it."""
    _repair(state, Problem.read(state, goal), goal.include)
    state.save()
    views.create(state, "reduct")
    return Tracked.of(state).subset


def stop(state: ModelState) -> None:
    storage.clear(state)
    state.totals.reduct = None
    state.save()
    views.create(state, "reduct")


def recount(state: ModelState) -> None:
    """Count afresh, and repair the reduct if it is no longer one. The caller saves the totals."""
    tracked = Tracked.of(state)
    problem = Problem.read(state, tracked.goal)
    counts = _counts(problem, tracked)
    if tracked.is_reduct(problem.measure, LossSums.of(problem.measure, counts, problem.groups)):
        _record(state, problem, tracked, counts)
    else:
        _repair(state, problem, tracked.subset)


def follow(state: ModelState, affected: Granules, signed: Tally, before: Classes, after: Classes) -> None:
    """Update the reduct after a delta was written. `signed` has the change in members of each of the granules."""
    candidates.follow(state, affected)
    signed = signed.where(signed.columns > 0)
    if len(signed) == 0:
        return
    if _must_recount(state, len(signed), before, after):
        return recount(state)
    tracked, counter = Tracked.of(state), counter_for(state.definition)
    old_measure, measure = (MEASURES[tracked.goal.measure](state.definition, classes) for classes in (before, after))
    families = tracked.families(measure)
    groups, change = _groups_with_change(state, affected, signed, after, families[-1])
    moved = replace(groups, weights=change).where(change != 0)

    def count(targets: Groups, sources: Groups) -> np.ndarray:
        return np.concatenate([counter.count(family, measure.buckets, targets, sources) for family in families])

    shift, of_moved = count(groups, moved), count(moved, groups)
    if measure.is_linear:
        gained = LossSums.of(measure, shift, replace(groups, weights=groups.weights - change))
        difference = gained.plus(LossSums.of(measure, of_moved, moved))
    else:
        difference = _update_counts(state, old_measure, measure, groups, change, shift, of_moved)
    sums = storage.read_sums(state).plus(difference)
    if tracked.is_reduct(measure, sums):
        storage.set_sums(state, sums)
    else:
        _repair(state, Problem.read(state, tracked.goal), tracked.subset)


def differences(state: ModelState) -> Iterator[str]:
    """Yield each way in which the tracked reduct differs from a fresh computation."""
    tracked = Tracked.of(state)
    problem = Problem.read(state, tracked.goal)
    counts = _counts(problem, tracked)
    measure, stored = problem.measure, storage.read_sums(state)
    sums = LossSums.of(measure, counts, problem.groups)
    shown = state.session.rows(t"SELECT rank, attribute FROM {state.table('reduct')}")
    if sorted(shown) != list(enumerate(names_of(state.definition, tracked.subset), 1)):
        yield "the reduct's view lists other attributes than those that are tracked"
    if not tracked.is_reduct(measure, sums) or not set(tracked.goal.include) <= set(tracked.subset):
        yield "the tracked attributes are no reduct"
    kept = np.full(len(problem.groups), not measure.is_linear)
    are_stored = storage.holds_counts(state, problem.groups.where(kept), measure.classes, counts[..., kept])
    if not are_stored or stored.held != sums.held or list(stored.lost) != list(sums.lost):
        yield "the counts behind the tracked reduct are wrong"


def _must_recount(state: ModelState, moved: int, before: Classes, after: Classes) -> bool:
    definition = state.definition
    if 2 * moved > state.totals.granules or (definition.relation.partitions and moved > _MOST_MOVED_BY_PAIRS):
        return True
    # A union that comes or goes brings its own test to groups that no changed object is related to.
    tests_differ = bool(definition.class_thresholds) or min(len(before.present), len(after.present)) < 2
    return definition.relation.targets.is_ordered and before.present != after.present and tests_differ


def _groups_with_change(
    state: ModelState, affected: Granules, signed: Tally, classes: Classes, family: SubsetFamily
) -> tuple[Groups, np.ndarray]:
    """Return the groups near the change, and each one's change in weight. Those that have just gone weigh 0."""
    rows, signed = signed.compact()
    moved = affected.take(rows)
    near = candidates.near(state, moved, family)
    near += moved.take(np.flatnonzero(near.rows_of(moved.ids) < 0))
    members = reading.read_members(state, near, classes)
    change = Tally.of(near.rows_of(moved.ids)[signed.rows], signed.columns, signed.counts)
    cells = members + Tally(change.rows, change.columns, abs(change.counts))
    weights, grown = (tally.between(cells.rows, cells.columns, cells.columns) for tally in (members, change))
    return reading.groups_of(state, near, Tally(cells.rows, cells.columns, weights)), grown


def _update_counts(
    state: ModelState,
    old_measure: Measure,
    measure: Measure,
    groups: Groups,
    change: np.ndarray,
    shift: np.ndarray,
    of_moved: np.ndarray,
) -> LossSums:
    """Move the stored counts of the groups that the change touches, and return the difference that it makes."""
    touched = shift.any(axis=(0, 1, 2)) | (change != 0)
    groups, change = groups.where(touched), change[touched]
    old = storage.read_counts(state, groups, measure.classes, shift.shape[:-1])
    new = old + shift[..., touched]
    new[..., change != 0] = of_moved
    storage.add_counts(state, groups, measure.classes, new * (groups.weights > 0) - old)
    before = LossSums.of(old_measure, old, replace(groups, weights=groups.weights - change))
    return LossSums.of(measure, new, groups).plus(before, -1)


def _repair(state: ModelState, problem: Problem, old: Sequence[int]) -> None:
    tracked = Tracked(problem.goal, greedy.reduct(problem, old))
    _record(state, problem, tracked, _counts(problem, tracked))


def _record(state: ModelState, problem: Problem, tracked: Tracked, counts: np.ndarray) -> None:
    storage.replace(state, tracked, LossSums.of(problem.measure, counts, problem.groups))
    if not problem.measure.is_linear:
        storage.add_counts(state, problem.groups, problem.measure.classes, counts)


def _counts(problem: Problem, tracked: Tracked) -> np.ndarray:
    return np.concatenate([problem.references, problem.count_afresh(tracked.families(problem.measure)[-1])])
