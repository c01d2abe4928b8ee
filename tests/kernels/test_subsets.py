"""Every method of counting under subsets gives what NumPy gives, on more groups than brute force can take."""

from dataclasses import replace

import numpy as np
import pytest
from jobs import state_of
from worlds import World

import rsdb
from rsdb.kernels.dispatch import use_backend
from rsdb.kernels.subsets import merging
from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.reducts.goal import Goal
from rsdb.reducts.problem import Problem

FAMILIES = [
    SubsetFamily([], range(5)),
    SubsetFamily([2, 0], [1, 3, 4]),
    SubsetFamily([4, 1, 0, 3, 2], [3, 0, 2], dropping=True),
    SubsetFamily([0], [0], dropping=True),
    SubsetFamily([1, 3]),
    SubsetFamily([]),
]


def problem_of(model, measure="dependency"):
    state = state_of(model)
    return Problem.read(state, Goal.of(state.definition, measure, 0))


def random_model(db, points, classes, **settings):
    db.load("t", {f"a{number}": column for number, column in enumerate(points)} | {"class": classes})
    return db.create_model("t", "class", **settings)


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
@pytest.mark.parametrize("classes", [3, 12])
def test_the_kernel_and_merging_equal_numpy(relation, measure, classes):
    world = World(relation, seed=5)
    pick = world.random.randrange
    rows = world.new_rows(1300 if classes == 3 else 300)  # The larger set is put in k-d order.
    world.insert([row | {"x": row["x"] and row["x"] + pick(90) / 80, "class": pick(classes)} for row in rows])
    problem = problem_of(world.model, measure)
    groups, buckets, count = problem.groups, problem.measure.buckets, problem.counter.count
    assert (len(groups) > 1000) == (classes == 3)
    some = replace(groups, weights=groups.weights - 2).where(np.arange(len(groups)) % 3 == 0)
    assert np.array_equal(problem.references[:1], problem.count_afresh(problem.measure.references[0]))
    for sources in (groups, some):
        for family in [*FAMILIES, *problem.measure.references]:
            with use_backend("numpy"):
                expected = count(family, buckets, groups, sources)
                assert expected.any()
                if not (buckets.exempts or family.as_model):
                    merged = np.zeros_like(expected)
                    merging.count(problem.counter.rule, family, buckets, groups, sources, merged)
                    assert np.array_equal(merged, expected)
            with use_backend("compiled"):
                assert np.array_equal(count(family, buckets, groups, sources), expected)


@pytest.mark.parametrize(("values", "classes"), [(3, 3), (3, 200), (400, 3), (400, 200)])
def test_partitions_equal_pairs(db, values, classes):
    """With many values, the blocks' numbers overflow and are renumbered. With many classes, their table is sparse."""
    random = np.random.default_rng(0)
    points = random.integers(0, values, (5, 400))[:, random.integers(0, 400, 900)]
    problem = problem_of(random_model(db, points, random.integers(0, classes, 900), relation=rsdb.Equivalence()))
    uncoded = replace(problem.groups, columns=problem.groups.columns.astype(float))
    for family in FAMILIES:
        with use_backend("numpy"):
            expected = problem.counter.count(family, problem.measure.buckets, uncoded, uncoded)
        assert np.array_equal(problem.count(family), expected)


@pytest.mark.parametrize("alpha", [1, 0.8])
def test_distances_that_are_kept_between_steps(db, alpha):
    random = np.random.default_rng(0)
    points = np.where(random.random((70, 150)) < 0.02, np.nan, random.random((70, 150)))
    points[:, 140:] = points[:, :10]
    columns = [*points, random.choice(["p", "q"], 150).tolist()]
    settings = {"relation": rsdb.Neighborhood(2.4), "thresholds": rsdb.Thresholds(alpha, 0)}
    with use_backend("numpy"):
        model = random_model(db, columns, np.arange(150) % 140 % 3, **settings)
        expected = model.explain_reduct(loss=0.1).fetchall()
    assert 20 < len(expected) < 70
    with use_backend("compiled"):
        assert model.explain_reduct(loss=0.1).fetchall() == expected
        problem = problem_of(model)
        assert problem.counter.count_incrementally(FAMILIES[-1], problem.measure.buckets, problem.groups) is not None


def test_the_shortcuts_for_many_groups_change_no_loss(db):
    """Vast neighbourhoods are merged, support is counted only where needed, and losses are first sampled."""
    random = np.random.default_rng(0)
    points = random.random((4, 6500))
    classes = ((points[0] + points[1] > 1) ^ (random.random(6500) < 0.02)).astype(int)
    model = random_model(db, points, classes, relation=rsdb.Tolerance(0.1), thresholds=rsdb.Thresholds(0.8, 0))
    state = state_of(model)
    problem = Problem.read(state, Goal.of(state.definition, "dependency", 0.1))
    groups, measure, everything = problem.groups, problem.measure, range(4)

    def lost_in_small_parts(family):
        parts = np.array_split(np.arange(len(groups)), 2)
        counts = [problem.counter.count(family, measure.buckets, groups.take(rows), groups) for rows in parts]
        return np.concatenate(counts, axis=-1), measure.lost(np.concatenate(counts, axis=-1), groups, problem.baseline)

    with use_backend("compiled"):
        for family in (SubsetFamily([], everything), SubsetFamily(everything, everything, dropping=True)):
            counts, lost = lost_in_small_parts(family)
            assert np.array_equal(problem.count(family), counts)
            assert np.array_equal(problem.lost(family), lost)
        assert problem.core() == np.flatnonzero(lost[1:] > problem.allowed).tolist() == [0, 1]
