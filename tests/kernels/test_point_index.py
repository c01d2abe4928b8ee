"""The index of points against every pair, while points come and go."""

import numpy as np
import pytest

import rsdb
from rsdb.kernels.point_index import PointIndex
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.relations import Attribute

ATTRIBUTES = [Attribute("a", "DOUBLE"), Attribute("b", "DOUBLE"), Attribute("c", "VARCHAR", nominal=True)]
RELATIONS = [rsdb.Neighborhood(0.05), rsdb.Neighborhood(0.1, p=1), rsdb.Tolerance(0.02, 0.3), rsdb.Dominance()]


@pytest.mark.parametrize("missing", [np.nan, np.inf])
@pytest.mark.parametrize("relation", RELATIONS)
def test_it_finds_what_comparing_every_pair_finds(relation, missing, path):
    random, rule, index = np.random.default_rng(0), relation.rule(ATTRIBUTES), PointIndex(3)
    points = np.column_stack([random.integers(0, 100, (9_000, 2)) / 100, random.integers(0, 3, 9_000)])
    points[random.random(points.shape) < 0.002] = missing
    points, alive, added = points[np.argsort(points[:, 0])], np.zeros(len(points), bool), 0
    for count, share_removed in [(1, 0), (63, 0), (1, 0.5), (4_100, 0.1), (3, 0.7), (4_000, 0), (1, 1)]:
        index.add(np.arange(added, added + count), points[added : added + count])
        alive[added : added + count], added = True, added + count
        removed = np.flatnonzero(alive & (random.random(len(alive)) < share_removed))
        index.remove(removed)
        alive[removed] = False
        assert sorted(index.take(index.positions_of(np.arange(len(points))))[0]) == np.flatnonzero(alive).tolist()
        for cone in range(relation.targets.cones):
            given = np.vstack([points[random.integers(0, len(points), 2)], [0.5, missing, 1]])
            pairs = np.concatenate(list(related_pairs(rule, rule.transform(given, cone), rule.transform(points, cone))))
            ids, found = index.take(index.related([(rule, cone)], given))
            assert sorted(ids) == sorted(set(pairs[alive[pairs[:, 1]], 1]))
            assert np.array_equal(found, points[ids], equal_nan=True)


def test_it_still_finds_them_after_sorting_itself():
    random, rule, index = np.random.default_rng(1), RELATIONS[0].rule(ATTRIBUTES), PointIndex(3)
    points = random.random((300_000, 3)) * [1, 1, 0]
    index.add(np.arange(len(points)), points)
    index.remove(np.arange(5))
    for _ in range(3):
        ids, _ = index.take(index.related([(rule, 0)], points[:100]))
    assert (index.take(np.arange(5))[0] != np.arange(5)).any()
    pairs = np.concatenate(list(related_pairs(rule, points[:100], points)))
    assert sorted(ids) == sorted(set(pairs[:, 1]) - set(range(5)))
