"""The counting code against a whole relation matrix, on inputs that span several leaves and branches."""

import math

import numpy as np
import pytest

from rsdb import Dominance, Neighborhood, Tolerance
from rsdb.kernels import grouping
from rsdb.kernels.search import Cloud, search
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
    for room in (0, related.sum() - 1, related.sum()):
        found = search(rule, Cloud(rule.place(x)), Cloud(rule.place(y)), Tally.dense(weights), room)
        sums = np.zeros((targets, 4), int)
        found.sums.add_to(sums)
        assert (sums == related @ weights).all()
        assert (found.pairs is None) == (room < related.sum())
    assert (found.pairs[np.lexsort(found.pairs.T[::-1])] == np.argwhere(related)).all()


def test_points_that_share_a_digest_are_still_told_apart():
    points, colliding = np.array([[1.0], [2.0], [1.0], [np.nan], [np.nan]]), np.zeros(5, np.int64)
    first, place = grouping.distinct(points, colliding)
    assert (first.tolist(), place.tolist()) == ([0, 1, 3], [0, 1, 0, 2, 2])
    assert grouping.locate(points[first], colliding[:3], np.array([[2.0], [5.0]]), colliding[:2]).tolist() == [1, -1]


def test_digests_are_those_of_the_stored_format():
    assert grouping.digests(np.array([[0.25, 3.0]])).tolist() == [3154221955365208064]


@pytest.mark.parametrize("height", [5, 100_000])
def test_a_tally_behaves_like_a_matrix(height):
    random = np.random.default_rng(0)
    rows, columns, counts = random.integers(0, height, 300), random.integers(0, 9, 300), random.integers(-2, 3, 300)
    matrix = np.zeros((height, 9), int)
    np.add.at(matrix, (rows, columns), counts)
    tally = Tally.of(rows, columns, counts)
    assert np.array_equal([tally.rows, tally.columns], np.nonzero(matrix))
    assert (tally.between(rows, 2, 6) == matrix[rows, 2:7].sum(axis=1)).all()
    assert (tally.take(rows).totals(300) == matrix[rows].sum(axis=1)).all()
    assert len(tally - tally) == 0
