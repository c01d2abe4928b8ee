"""The nearest-neighbour search, in NumPy and compiled, against distances taken one pair at a time."""

import math
from collections import Counter

import numpy as np
import pytest

from rsdb.kernels.dispatch import use_backend
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import NearestQuery, find_nearest
from rsdb.kernels.tally import Tally

SLACK = 1 + 1e-9


def distance(metric, x, y):
    gaps = []
    for a, b, nominal in zip(x, y, metric.nominal, strict=True):
        if a != a or b != b or a == b:
            gaps.append(0.0)
        else:
            gaps.append(metric.mismatch if nominal or math.inf in (a, b) else abs(a - b))
    if metric.p == math.inf:
        return sorted(gaps)[-1 - metric.spared]
    return sum(gap**metric.p for gap in gaps) ** (1 / metric.p)


def entries(tally):
    cells = zip(tally.rows.tolist(), tally.columns.tolist(), strict=True)
    return dict(zip(cells, tally.counts.tolist(), strict=True))


def random_weights(random, height):
    rows = np.concatenate([np.arange(height), random.integers(0, height, height // 4)])
    return Tally.of(rows, random.integers(1, 4, len(rows)), random.choice([1, 1, 1, 2, 30], len(rows)))


def both_ways(metric, targets, sources, weights):
    for backend in ("compiled", "numpy"):
        with use_backend(backend):
            yield entries(find_nearest(metric, targets, sources, NearestQuery(5, weights, SLACK)).rings[0])


@pytest.mark.parametrize(("missing", "nominal"), [(None, 0), (np.nan, 2), (np.inf, 2), (np.nan, 6)])
@pytest.mark.parametrize(("p", "spared"), [(1, 0), (1.5, 0), (2, 0), (3, 0), (math.inf, 0), (math.inf, 2)])
def test_rings_and_nearest_equal_brute_force(p, spared, missing, nominal, path):
    random, width = np.random.default_rng(spared), max(6, 4 + nominal)
    points = random.integers(0, 8, (220, width)) / 10  # Many ties, and none of them exact in doubles.
    metric = Metric(np.arange(width) >= width - nominal, p, spared=spared)
    points[:, metric.nominal] = random.integers(0, 3, (220, metric.nominal.sum()))
    if missing is not None:
        points[random.random(points.shape) < 0.05] = missing
    targets, sources, weights = points[:70], points[70:], random_weights(random, 150)
    radii, cells = [0.1 * SLACK, 0.3 * SLACK], entries(weights)

    rings, smallest = [Counter(), Counter(), Counter()], []
    for row, x in enumerate(targets.tolist()):
        distances = [distance(metric, x, y) for y in sources.tolist()]
        smallest.append(sorted(distances)[:7])
        last = sorted(distances[source] for (source, _), count in cells.items() for _ in range(count))[6]
        for (source, column), count in cells.items():
            if distances[source] <= max(last * SLACK, radii[-1]):
                rings[sum(radius < distances[source] for radius in radii)][row, column] += count

    assert (
        list(map(entries, find_nearest(metric, targets, sources, NearestQuery(7, weights, SLACK, radii)).rings))
        == rings
    )
    assert list(map(entries, find_nearest(metric, targets, sources, NearestQuery(0, weights, SLACK, radii)).rings)) == [
        *rings[:2],
        {},
    ]
    np.testing.assert_allclose(find_nearest(metric, targets, sources, NearestQuery(7)).distances, smallest, rtol=1e-12)


@pytest.mark.parametrize(
    ("spread", "offset"),
    [(1, 0), (1, 40), (1e-7, 1), (1, 1e6), (1e-25, 0), (1e20, 0)],
    ids=lambda number: f"{number:g}",
)
def test_the_grids_rounding_loses_no_neighbour(spread, offset):
    """Two clumps far apart, over more than one branch, so that rounding dwarfs the distances that matter."""
    random = np.random.default_rng(0)
    points = random.random((5400, 9)) * spread + random.integers(0, 2, (5400, 1)) * offset
    metric, weights = Metric(np.zeros(9, bool), 2), random_weights(random, 5000)
    in_kernel, in_numpy = both_ways(metric, points[:400], points[400:], weights)
    assert in_kernel == in_numpy and len(in_kernel) >= 400


@pytest.mark.parametrize(("width", "mismatch"), [(12, 1), (300, 1), (6, 2.0**200)])
def test_counting_mismatches_in_bytes_loses_no_neighbour(width, mismatch):
    """More values than a byte has bits, and more attributes than it can count."""
    random = np.random.default_rng(width)
    points = random.choice([-1, 0, 1, 8, 9, np.nan], (700, width))
    metric = Metric(np.ones(width, bool), 2, mismatch, horizon=1e50)
    in_kernel, in_numpy = both_ways(metric, points[:70], points[70:], random_weights(random, 630))
    assert in_kernel == in_numpy and len(in_kernel) >= 70


@pytest.mark.parametrize(("p", "spared"), [(1, 0), (3, 0), (math.inf, 2)])
def test_sorted_trees_lose_no_neighbour(p, spared):
    random = np.random.default_rng(0)
    points = np.where(random.random((2400, 5)) < 0.02, np.nan, random.integers(0, 30, (2400, 5)) / 10)
    metric = Metric(np.arange(5) == 4, p, spared=spared)
    in_kernel, in_numpy = both_ways(metric, points[:400], points[400:], random_weights(random, 2000))
    assert in_kernel == in_numpy and len(in_kernel) >= 400


def test_any_number_may_tie_for_last(path):
    sources = np.arange(1000.0)[:, None]
    weights = Tally.of(np.arange(1000), np.ones(1000, np.int64))
    (tied,) = find_nearest(
        Metric(np.array([True]), 2), np.full((70, 1), -1.0), sources, NearestQuery(3, weights, SLACK)
    ).rings
    assert tied.counts.tolist() == [1000] * 70


def test_the_horizon_stands_in_for_sources_out_of_reach(path):
    metric = Metric(np.array([True, False]), 2, mismatch=1e60, horizon=1e59)
    sources = np.array([[0, 0.5], [1, 0.0], [0, 0.25]])
    assert find_nearest(metric, np.zeros((1, 2)), sources, NearestQuery(4)).distances.tolist() == [
        [0.25, 0.5, 1e59, 1e59]
    ]
