"""Keeping a reduct through a change, by the pairs that contain a changed object.

What is lost under the reduct, and under it without each attribute, is a sum over the cases. While
those sums say that it is still a reduct, nothing else is looked at.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rsdb.db.sql_text import Sql
from rsdb.kernels.tally import Tally
from rsdb.reducts import cases as reading
from rsdb.reducts import greedy, ledger
from rsdb.reducts.cases import Cases
from rsdb.reducts.counter import Counter
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.judge import MEASURES, Measure
from rsdb.reducts.ledger import Balance, Tracked
from rsdb.reducts.problem import Problem
from rsdb.state import granules, views
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState

_MOST_MOVED_BY_PAIRS = 500  # Beyond this, refining all the partitions again costs less than the pairs.


def start(state: ModelState, goal: Goal) -> None:
    _repair(state, Problem.read(state, goal), goal.include)
    state.save()
    views.create(state, "reduct")


def stop(state: ModelState) -> None:
    ledger.clear(state)
    state.totals.reduct = None
    state.save()
    views.create(state, "reduct")


def recount(state: ModelState) -> None:
    """Count afresh, and repair the reduct if it is one no longer. The caller saves the totals."""
    tracked = Tracked.of(state)
    problem = Problem.read(state, tracked.goal)
    counts = _counts(problem, tracked)
    if tracked.is_reduct(problem.judge, Balance.of(problem.judge, counts, problem.cases)):
        _record(state, problem, tracked, counts)
    else:
        _repair(state, problem, tracked.subset)


def follow(state: ModelState, reached: Granules, signed: Tally, before: Classes, after: Classes) -> None:
    """After a delta has been written, whose members came and went as `signed` says in the rows of `reached`."""
    signed = signed.where(signed.columns > 0)
    if len(signed) == 0:
        return
    if _must_recount(state, len(signed), before, after):
        return recount(state)
    tracked, counter = Tracked.of(state), Counter(state.definition)
    was, judge = (MEASURES[tracked.goal.measure](state.definition, classes) for classes in (before, after))
    cases, change = _cases(state, reached, signed, after)
    moved = replace(cases, weights=change).where(change != 0)

    def count(targets: Cases, sources: Cases) -> np.ndarray:
        return np.concatenate([counter.count(probe, judge.bands, targets, sources) for probe in tracked.probes(judge)])

    shift, of_moved = count(cases, moved), count(moved, cases)
    if judge.is_linear:
        gained = Balance.of(judge, shift, replace(cases, weights=cases.weights - change))
        difference = gained.plus(Balance.of(judge, of_moved, moved))
    else:
        difference = _rejudge(state, was, judge, cases, change, shift, of_moved)
    balance = ledger.read_balance(state).plus(difference)
    if tracked.is_reduct(judge, balance):
        ledger.note(state, tracked, balance)
    else:
        _repair(state, Problem(state.definition, after, cases.where(cases.weights > 0), tracked.goal), tracked.subset)


def differences(state: ModelState) -> Iterator[str]:
    """How the tracked reduct differs from a fresh computation on the model's objects."""
    tracked = Tracked.of(state)
    problem = Problem.read(state, tracked.goal)
    counts = _counts(problem, tracked)
    judge, balance, stored = problem.judge, Balance.of(problem.judge, counts, problem.cases), ledger.read_balance(state)
    shown = state.session.rows("tables/select", columns=Sql("rank, attribute"), source=state.table("reduct"))
    if sorted(shown) != list(enumerate(names_of(state.definition, tracked.subset), 1)):
        yield "the reduct's view lists other attributes than those that are tracked"
    if not tracked.is_reduct(judge, balance) or not set(tracked.goal.include) <= set(tracked.subset):
        yield "the tracked attributes are no reduct"
    kept = np.full(len(problem.cases), not judge.is_linear)
    expected = ledger.counts_table(problem.cases.where(kept), judge.classes, counts[..., kept])
    parts = {"stored": state.table("reduct_counts"), "expected": expected, "objects": state.table("objects")}
    if (
        state.session.rows("verify/table", **parts)
        or stored.held != balance.held
        or list(stored.lost) != list(balance.lost)
    ):
        yield "the counts behind the tracked reduct are wrong"


def _must_recount(state: ModelState, moved: int, before: Classes, after: Classes) -> bool:
    definition = state.definition
    if 2 * moved > state.totals.granules or (definition.relation.partitions and moved > _MOST_MOVED_BY_PAIRS):
        return True
    # A union that comes or goes brings its own test to cases that no changed object is related to.
    tests_differ = bool(definition.class_thresholds) or min(len(before.present), len(after.present)) < 2
    return definition.relation.targets.is_ordered and before.present != after.present and tests_differ


def _cases(state: ModelState, reached: Granules, signed: Tally, classes: Classes) -> tuple[Cases, np.ndarray]:
    """Today's cases along with those that have just gone, which weigh 0; and by how much each has grown."""
    everything = granules.read_all(state)
    members = reading.read_members(state, everything, classes)
    rows, signed = signed.compact()
    everything, rows = everything.including(reached.take(rows))
    change = Tally.of(rows[signed.rows], signed.columns, signed.counts)
    cells = members + Tally(change.rows, change.columns, abs(change.counts))
    weights, grown = (tally.between(cells.rows, cells.columns, cells.columns) for tally in (members, change))
    return reading.of(state, everything, Tally(cells.rows, cells.columns, weights)), grown


def _rejudge(
    state: ModelState,
    was: Measure,
    judge: Measure,
    cases: Cases,
    change: np.ndarray,
    shift: np.ndarray,
    of_moved: np.ndarray,
) -> Balance:
    """Move the stored counts of the cases that the change touches, and return the difference that it makes."""
    touched = np.isin(cases.granules, cases.granules[shift.any(axis=(0, 1, 2)) | (change != 0)])
    cases, change = cases.where(touched), change[touched]
    old = ledger.take_counts(state, cases, judge.classes, shift.shape[:-1])
    new = old + shift[..., touched]
    new[..., change != 0] = of_moved
    alive = cases.weights > 0
    ledger.write_counts(state, cases.where(alive), judge.classes, new[..., alive])
    return Balance.of(judge, new, cases).plus(Balance.of(was, old, replace(cases, weights=cases.weights - change)), -1)


def _repair(state: ModelState, problem: Problem, old: Sequence[int]) -> None:
    tracked = Tracked(problem.goal, greedy.reduct(problem, old))
    _record(state, problem, tracked, _counts(problem, tracked))


def _record(state: ModelState, problem: Problem, tracked: Tracked, counts: np.ndarray) -> None:
    ledger.clear(state)
    ledger.write_names(state, names_of(state.definition, tracked.subset))
    if not problem.judge.is_linear:
        ledger.write_counts(state, problem.cases, problem.judge.classes, counts)
    ledger.note(state, tracked, Balance.of(problem.judge, counts, problem.cases))


def _counts(problem: Problem, tracked: Tracked) -> np.ndarray:
    return np.concatenate([problem.references, problem.count_afresh(tracked.probes(problem.judge)[-1])])
