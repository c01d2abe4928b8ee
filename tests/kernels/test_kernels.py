"""The counting code against a whole relation matrix, on inputs that span several leaves and branches."""

import math

import numpy as np
import pytest

from rsdb import Dominance, Neighborhood, Tolerance
from rsdb.kernels import grouping, prefilters, tree
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.tally import Tally
from rsdb.relations import Attribute

TIE = 1 + 1e-9
DEFINITIONS = [
    (Neighborhood(0.5), lambda gaps: np.linalg.norm(gaps, axis=2) <= 0.5 * TIE),
    (Neighborhood(1, p=1), lambda gaps: abs(gaps).sum(axis=2) <= TIE),
    (Neighborhood(0.4, p=2.5), lambda gaps: np.linalg.norm(gaps, 2.5, axis=2) <= 0.4 * TIE),
    (Neighborhood(0.3, p=math.inf), lambda gaps: abs(gaps).max(axis=2) <= 0.3 * TIE),
    (Tolerance(0.1, 0.4), lambda gaps: (abs(gaps) > 0.1 * TIE).sum(axis=2) <= 2 * (gaps.shape[2] + 1) // 5),
    (Dominance(0.75), lambda gaps: (gaps >= 0).sum(axis=2) >= math.ceil(0.75 * gaps.shape[2])),
]


@pytest.mark.parametrize(("targets", "sources", "width"), [(130, 9000, 3), (4200, 70, 9), (200, 300, 41)])
@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize(("relation", "holds"), DEFINITIONS)
def test_search_equals_the_relation_matrix(path, relation, holds, missing, targets, sources, width):
    random = np.random.default_rng(width)
    centres = random.integers(0, 11, (6, width))
    noise = random.integers(-2, 3, (targets + sources, width)) * (random.random((targets + sources, width)) < 6 / width)
    points = (centres[random.integers(0, 6, targets + sources)] + noise) / 10  # Tenths, so that ties abound.
    points[random.random(points.shape) < missing] = np.nan
    x, y = points[:targets], points[targets:]
    weights = random.integers(-2, 3, (sources, 4))
    related = holds(np.nan_to_num(y[None] - x[:, None]))
    assert 0 < related.sum() < related.size

    rule = relation.rule([Attribute("a", "DOUBLE")] * width)
    back = random.integers(-2, 3, (targets, 3))
    for room in (0, related.sum() - 1, related.sum()):
        sides = PointSet(rule.transform(x)), PointSet(rule.transform(y))
        found = search(rule, *sides, Tally.dense(weights), room, Tally.dense(back))
        assert (as_matrix(found.sums, targets, 4) == related @ weights).all()
        assert (as_matrix(found.converse, sources, 3) == related.T @ back).all()
        assert (found.pairs is None) == (room < related.sum())
    assert (found.pairs[np.lexsort(found.pairs.T[::-1])] == np.argwhere(related)).all()


@pytest.mark.parametrize("path", ["kernel"], indirect=True)
@pytest.mark.parametrize(("relation", "holds"), [DEFINITIONS[0], DEFINITIONS[-1]])
def test_missing_values_get_leaves_of_their_own(path, relation, holds):
    random = np.random.default_rng(0)
    points = random.integers(0, 31, (10_000, 3)) / 10
    points[random.random(points.shape) < [0.4, 0.5, 0]] = np.nan
    built = tree.build(points)
    assert (np.sort(built.order) == np.arange(len(points))).all()
    gaps = np.isnan(built.points)
    assert (gaps.any(axis=2) != gaps.all(axis=2)).any(axis=1).sum() <= 3  # One leaf where two patterns meet.

    rule, x = relation.rule([Attribute("a", "DOUBLE")] * 3), points[:70]
    related = holds(np.nan_to_num(points[None] - x[:, None]))
    weights = Tally.dense(np.ones((len(points), 1), int))
    pairs = search(rule, PointSet(rule.transform(x)), PointSet(rule.transform(points)), weights, related.sum()).pairs
    assert np.array_equal(pairs[np.lexsort(pairs.T[::-1])], np.argwhere(related))


def test_a_tree_parts_categories_before_it_halves_them():
    random = np.random.default_rng(0)
    points = np.column_stack([random.choice(3, 20_000, p=[0.7, 0.2, 0.1]) * 10, random.random(20_000)])
    built = tree.build(points)
    assert (np.sort(built.order) == np.arange(len(points))).all()
    assert np.ptp(built.points[:, 1], axis=1).sum() < 3 + 2  # Each spans its line once, and two leaves straddle.


@pytest.mark.parametrize("path", ["kernel"], indirect=True)
@pytest.mark.parametrize("width", [5, 8, 65])
@pytest.mark.parametrize("radius", [0.01, 1, 1.999, 2.5])
@pytest.mark.parametrize("outliers", [0, 4])
def test_the_grid_settles_no_pair_wrongly(path, width, radius, outliers):
    """Pairs a hair to either side of the radius, and opposite ones on the sphere where the grid's sums are largest."""
    random = np.random.default_rng(width)
    x, steps = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in random.normal(size=(2, 300, width)))
    x, steps = np.concatenate([x, -x]), np.concatenate([steps, -steps])
    x[:outliers] = x[0] * 1e6 * np.arange(1, outliers + 1)[:, None]  # Far apart, yet all at one spot on the grid.
    y = x + steps * radius * (1 + random.choice([-1e-7, 1e-7], (600, 1))) if radius <= 1 else x
    related, sides = np.linalg.norm(y[None] - x[:, None], axis=2) <= radius * TIE, (PointSet(x), PointSet(y))
    prepared = prefilters.quantize(sides[0].tree, sides[1].tree, True)
    assert len(prepared.sources) and prepared.has_outliers == bool(outliers)
    rule = Neighborhood(radius).rule([Attribute("a", "DOUBLE")] * width)
    pairs = search(rule, *sides, Tally.dense(np.ones((600, 1), int)), related.size).pairs
    assert np.array_equal(pairs[np.lexsort(pairs.T[::-1])], np.argwhere(related))


@pytest.mark.parametrize(("path", "width"), [("sql", 12), ("kernel", 12), ("kernel", 1000)], indirect=["path"])
@pytest.mark.parametrize(("relation", "holds"), [DEFINITIONS[0], DEFINITIONS[-1]])
def test_points_against_themselves_with_many_classes(path, relation, holds, width):
    """With 1,000 classes, the converse sums take a pass of their own."""
    random = np.random.default_rng(0)
    points, classes = random.integers(0, 12, (4300, 2)) / 10, random.integers(0, 12, 4300) * (width // 12)
    weights = np.eye(width)[classes] * random.integers(1, 1000, (4300, 1))
    related, rule = holds(points[None] - points[:, None]), relation.rule([Attribute("a", "DOUBLE")] * 2)
    side, tally = PointSet(points), Tally.dense(weights.astype(int))
    expected = related @ weights
    for room in (0, related.sum() - 1, related.sum()):
        found = search(rule, side, side, tally, room)
        assert (as_matrix(found.sums, 4300, width) == expected).all()
        assert (found.pairs is None) == (room < related.sum())
    assert len(found.pairs) == related.sum() and np.array_equal(
        np.sort(found.pairs @ [4300, 1]), np.flatnonzero(related)
    )
    assert (as_matrix(search(rule, side, side, tally, back=tally).converse, 4300, width) == related.T @ weights).all()


def as_matrix(tally, *shape):
    matrix = np.zeros(shape, int)
    tally.add_to(matrix)
    return matrix


def test_points_that_share_a_digest_are_still_told_apart():
    points, colliding = np.array([[1.0], [2.0], [1.0], [np.nan], [np.nan]]), np.zeros(5, np.int64)
    first, place = grouping.distinct(points, colliding)
    assert (first.tolist(), place.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 2])
    assert grouping.locate(points[first], colliding[:3], np.array([[2.0], [5.0]]), colliding[:2]).tolist() == [1, -1]


def test_digests_are_those_of_the_stored_format():
    assert grouping.digests(np.array([[0.25, 3.0]])).tolist() == [3154221955365208064]


@pytest.mark.parametrize(("height", "width"), [(50, 3), (100_000, 3), (12, 20), (50, 40), (400, 300), (100_000, 40)])
def test_a_tally_behaves_like_a_matrix(path, height, width):
    random = np.random.default_rng(0)

    def pair(height):
        rows, columns, counts = (random.integers(*ends, 200) for ends in [(0, height), (0, width), (-2, 3)])
        matrix = np.zeros((tallest, width), int)
        np.add.at(matrix, (rows, columns), counts)
        return Tally.of(rows, columns, counts), matrix

    def equals(tally, matrix):
        rows, columns = np.nonzero(matrix)
        return np.array_equal([tally.rows, tally.columns, tally.counts], [rows, columns, matrix[rows, columns]])

    tallest = height + 30
    (a, dense_a), (b, dense_b) = pair(height), pair(30)
    rows, mask = np.append(a.rows[::-2], tallest - 1), random.random(tallest) < 0.5
    assert equals(a, dense_a) and equals(a - b, dense_a - dense_b) and len(a - a) == 0
    assert equals(a.take(rows), dense_a[rows]) and equals(a.only(mask), dense_a * mask[:, None])
    assert equals(b.spread(np.arange(30) * 2).take(np.arange(30) * 2), dense_b)
    assert equals(a.across(np.column_stack([rows * 0 + 1, rows])), np.array([0 * dense_a[0], dense_a[rows].sum(0)]))
    assert (a.between(rows, 1, 60) == a.between(rows, rows * 0 + 1, rows * 0 + 60)).all()
    assert (a.between(rows, 1, 60) == dense_a[rows, 1:61].sum(axis=1)).all()
    assert (a.totals(tallest, first=1) == dense_a[:, 1:].sum(axis=1)).all()
    rows, columns, (in_a, in_b) = Tally.aligned([a, b])
    assert np.array_equal([rows, columns], np.nonzero(abs(dense_a) + abs(dense_b)))
    assert np.array_equal([in_a, in_b], [dense_a[rows, columns], dense_b[rows, columns]])
    assert equals(a.slice(7, 40), dense_a[7:40]) and equals(a.packed(), dense_a)
    assert equals(a.renumbered(np.arange(width)[::-1] - 1), dense_a[:, ::-1][:, 1:])
    assert (a.at(b) == dense_a[b.rows, b.columns]).all()
