"""The nearest-neighbour search, in NumPy and compiled, against distances taken one pair at a time."""

import math
from collections import Counter

import numpy as np
import pytest

from rsdb.kernels import marks, nearest
from rsdb.kernels.dispatch import use_backend
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import Request, survey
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


def both_ways(monkeypatch, metric, targets, sources, weights):
    monkeypatch.setattr(nearest, "_FEWEST_TO_SORT", 0)
    for backend in ("compiled", "numpy"):
        with use_backend(backend):
            yield entries(survey(metric, targets, sources, Request(5, weights, SLACK)).rings[0])


@pytest.mark.parametrize("missing", [None, np.nan, np.inf])
@pytest.mark.parametrize(("p", "spared"), [(1, 0), (1.5, 0), (2, 0), (3, 0), (math.inf, 0), (math.inf, 2)])
def test_rings_and_nearest_equal_brute_force(p, spared, missing, path, monkeypatch):
    monkeypatch.setattr(nearest, "_FEWEST_TO_SORT", 0)
    monkeypatch.setattr(marks, "FEWEST_ATTRIBUTES", 1)
    random = np.random.default_rng(spared)
    points = random.integers(0, 8, (220, 6)) / 10  # Many ties, and none of them exact in doubles.
    metric = Metric(np.arange(6) >= (6 if missing is None else 4), p, spared=spared)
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

    assert list(map(entries, survey(metric, targets, sources, Request(7, weights, SLACK, radii)).rings)) == rings
    assert list(map(entries, survey(metric, targets, sources, Request(0, weights, SLACK, radii)).rings)) == [
        *rings[:2],
        {},
    ]
    np.testing.assert_allclose(survey(metric, targets, sources, Request(7)).distances, smallest, rtol=1e-12)


@pytest.mark.parametrize(
    ("spread", "offset"),
    [(1, 0), (1, 40), (1e-7, 1), (1, 1e6), (1e-25, 0), (1e20, 0)],
    ids=lambda number: f"{number:g}",
)
def test_the_screens_rounding_loses_no_neighbour(spread, offset, monkeypatch):
    """Two clumps far apart, over more than one branch, so that rounding dwarfs the distances that matter."""
    random = np.random.default_rng(0)
    points = random.random((5100, 9)) * spread + random.integers(0, 2, (5100, 1)) * offset
    metric, weights = Metric(np.zeros(9, bool), 2), random_weights(random, 5000)
    in_kernel, in_numpy = both_ways(monkeypatch, metric, points[:100], points[100:], weights)
    assert in_kernel == in_numpy and len(in_kernel) >= 100


@pytest.mark.parametrize(("width", "mismatch"), [(12, 1), (300, 1), (6, 2.0**200)])
def test_counting_mismatches_in_bytes_loses_no_neighbour(width, mismatch, monkeypatch):
    """More values than a byte has bits, and more attributes than it can count."""
    random = np.random.default_rng(width)
    points = random.choice([-1, 0, 1, 8, 9, np.nan], (700, width))
    metric = Metric(np.ones(width, bool), 2, mismatch, horizon=1e50)
    in_kernel, in_numpy = both_ways(monkeypatch, metric, points[:70], points[70:], random_weights(random, 630))
    assert in_kernel == in_numpy and len(in_kernel) >= 70


def test_any_number_may_tie_for_last(path):
    sources = np.arange(1000.0)[:, None]
    weights = Tally.of(np.arange(1000), np.ones(1000, np.int64))
    (tied,) = survey(Metric(np.array([True]), 2), np.full((70, 1), -1.0), sources, Request(3, weights, SLACK)).rings
    assert tied.counts.tolist() == [1000] * 70


def test_the_horizon_stands_in_for_sources_out_of_reach(path):
    metric = Metric(np.array([True, False]), 2, mismatch=1e60, horizon=1e59)
    sources = np.array([[0, 0.5], [1, 0.0], [0, 0.25]])
    assert survey(metric, np.zeros((1, 2)), sources, Request(4)).distances.tolist() == [[0.25, 0.5, 1e59, 1e59]]
