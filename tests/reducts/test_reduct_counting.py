"""Every means of counting gives what NumPy's pairs give, on more cases than brute force can take."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from worlds import World

import rsdb
from rsdb.kernels.dispatch import use_backend
from rsdb.reducts import compiled, counter, merging, partitions
from rsdb.reducts.goal import Goal
from rsdb.reducts.probe import Probe
from rsdb.reducts.problem import Problem

PROBES = [
    Probe([], range(5)),
    Probe([2, 0], [1, 3, 4]),
    Probe([4, 1, 0, 3, 2], [3, 0, 2], dropping=True),
    Probe([0], [0], dropping=True),
    Probe([1, 3]),
]


@pytest.fixture
def use_kernel(monkeypatch):
    monkeypatch.setattr(compiled, "_FEWEST_TO_SORT", 100)
    monkeypatch.setattr(compiled, "_LEAST_WORK_PER_TASK", 10_000)
    with ExitStack() as stack:
        stack.enter_context(use_backend("numpy"))
        yield lambda wanted: stack.enter_context(use_backend("compiled" if wanted else "numpy"))


def problem_of(relation, measure):
    world = World(relation, seed=5)
    rows = world.new_rows(300)
    world.insert([row | {"x": row["x"] and row["x"] + world.random.randrange(9) / 8} for row in rows])
    state = world.model._fresh()
    return Problem.read(state, Goal.of(state.definition, measure, 0))


@pytest.mark.parametrize(
    ("relation", "measure"),
    [
        ("euclidean", "dependency"),
        ("tolerance", "dependency"),
        ("mismatches", "entropy"),
        ("dominance", "dependency"),
        ("credibility", "dependency"),
        ("opposite", "entropy"),
    ],
)
@pytest.mark.parametrize("few_classes", [0, 8])
def test_the_kernel_and_the_tree(relation, measure, few_classes, use_kernel, monkeypatch):
    monkeypatch.setattr(merging, "FEW_COLUMNS", few_classes)
    problem = problem_of(relation, measure)
    cases, bands, count = problem.cases, problem.judge.bands, problem.counter.count
    some = replace(cases, weights=cases.weights - 2).where(np.arange(len(cases)) % 3 == 0)
    assert np.array_equal(problem.references[:1], problem.count_afresh(problem.judge.references[0]))
    for targets, sources in ((cases, cases), (cases, some)):
        for probe in [*PROBES, *problem.judge.references]:
            use_kernel(False)
            expected = count(probe, bands, targets, sources)
            assert expected.any()
            if not (bands.excuses or probe.as_model):
                merged = np.zeros_like(expected)
                merging.count(problem.counter._rule, probe, bands, targets, sources, merged)
                assert np.array_equal(merged, expected)
            use_kernel(True)
            assert np.array_equal(count(probe, bands, targets, sources), expected)


@pytest.mark.parametrize("slots", [0, 8])
def test_partitions(slots, use_kernel, monkeypatch):
    monkeypatch.setattr(partitions, "_SLOTS_PER_CASE", slots)
    monkeypatch.setattr(partitions, "_WIDEST", 50 if slots else 1 << 31)
    problem = problem_of("equivalence", "dependency")
    uncoded = replace(problem.cases, columns=problem.cases.columns.astype(float))
    for probe in PROBES:
        expected = problem.counter.count(probe, problem.judge.bands, uncoded, uncoded)
        assert np.array_equal(problem.count(probe), expected)


@pytest.mark.parametrize("alpha", [1, 0.8])
def test_distances_that_are_kept_between_steps(db, alpha, use_kernel):
    random = np.random.default_rng(0)
    points = np.where(random.random((70, 150)) < 0.02, np.nan, random.random((70, 150)))
    points[:, 140:] = points[:, :10]
    columns = {f"a{number}": column for number, column in enumerate(points)}
    db.load("t", columns | {"kind": random.choice(["p", "q"], 150).tolist(), "class": np.arange(150) % 140 % 3})
    model = db.create_model("t", "class", relation=rsdb.Neighborhood(2.4), thresholds=rsdb.Thresholds(alpha, 0))
    expected = model.explain_reduct(loss=0.1).fetchall()
    assert 20 < len(expected) < 70
    use_kernel(True)
    assert model.explain_reduct(loss=0.1).fetchall() == expected
    state = model._fresh()
    problem = Problem.read(state, Goal.of(state.definition, "dependency", 0))
    assert problem.counter.count_in_series(Probe([]), problem.judge.bands, problem.cases) is not None


def test_a_crowd_goes_through_the_tree(use_kernel, monkeypatch):
    problem, calls, count = problem_of("tolerance", "entropy"), [], merging.count
    expected = problem.count(PROBES[0])
    monkeypatch.setattr(counter, "_CROWD", 50)
    monkeypatch.setattr(merging, "count", lambda *arguments: calls.append(count(*arguments)))
    assert np.array_equal(problem.count(PROBES[0]), expected)
    assert len(calls) == 1
