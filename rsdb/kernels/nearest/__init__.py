"""Each target's nearest sources, in NumPy or in the compiled kernel, whichever costs less."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rsdb.kernels import dispatch, threads
from rsdb.kernels.metric import Metric
from rsdb.kernels.tally import EMPTY, Tally
from rsdb.progress import progress

_GAPS_PER_BLOCK = 1 << 17
_WORK_PER_GAP = 4  # A distance takes more passes over an array than a rule does.
_FEWEST_TO_SORT = 400  # For fewer targets, sorting the sources into a tree costs more than it saves.
_CELLS_PER_TASK = 1 << 21
_WORK_PER_TASK = 16_000_000_000


class Request(NamedTuple):
    """The `k` nearest sources, with all that are within `slack` times the last one's distance.

    A source counts as often as its weights sum to. With no weights it counts once, and only
    distances are found. `radii` ascend.
    """

    k: int
    weights: Tally | None = None
    slack: float = 1.0
    radii: Sequence[float] = ()


class Survey(NamedTuple):
    distances: np.ndarray
    """[target, rank], if there were no weights: those of the nearest, and the horizon for want of any."""
    rings: list[Tally]
    """The summed weights from each radius to the next; last, of the nearest that lie beyond them all."""


def survey(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, request: Request, is_large: bool = False
) -> Survey:
    """Look at each pair at most once, however many radii there are.

    `is_large` says that this is part of a job which has to wait for Numba anyway.
    """
    if len(targets) == 0 or len(sources) == 0:
        return Survey(np.full((len(targets), request.k), metric.horizon), [EMPTY] * (len(request.radii) + 1))
    placed = metric.transform(targets, sources)
    work = len(targets) * len(sources) * (targets.shape[1] + 2) * _WORK_PER_GAP
    if dispatch.choose("nearest", work, np.inf if is_large else work) == "compiled":
        return _in_kernel(metric, *placed, request, work)
    return _stacked(list(_in_numpy(metric, *placed, request)))


def _stacked(parts: list[Survey]) -> Survey:
    rings = zip(*(part.rings for part in parts), strict=True)
    return Survey(np.concatenate([part.distances for part in parts]), list(map(Tally.stack, rings)))


def _in_numpy(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, caps: np.ndarray, request: Request
) -> Iterator[Survey]:
    count, weights, slack, radii = request
    columns, step = np.ascontiguousarray(sources.T), _GAPS_PER_BLOCK // sources.size + 1
    totals = np.ones(len(sources), np.int64) if weights is None else weights.totals(len(sources))
    for start in range(0, len(targets), step):
        distances = metric.lengths(metric.gaps(targets[start : start + step], columns, caps))
        nearest = np.minimum(_smallest(distances, totals, count), metric.horizon)
        if weights is None:
            yield Survey(nearest, [])
            continue
        bounds = np.maximum(nearest[:, -1:] * slack if count else -1, max(radii, default=-1))
        pairs = np.argwhere(distances <= bounds)
        ring = np.searchsorted(radii, distances[pairs[:, 0], pairs[:, 1]])
        rings = [weights.across(pairs[ring == number]).shifted(start) for number in range(len(radii) + 1)]
        yield Survey(nearest[:, :0], rings)


def _smallest(distances: np.ndarray, repeats: np.ndarray, count: int) -> np.ndarray:
    """The `count` smallest of each row in order, where each column stands for `repeats` of itself."""
    few = np.argpartition(distances, min(count, len(repeats)) - 1, axis=1)[:, :count]
    few = np.take_along_axis(few, np.take_along_axis(distances, few, 1).argsort(axis=1), 1)
    padded = np.pad(np.take_along_axis(distances, few, 1), ((0, 0), (0, 1)), constant_values=np.inf)
    ends = np.pad(np.minimum(repeats[few].cumsum(axis=1), count), ((0, 0), (0, 1)), constant_values=count)
    return np.repeat(padded, np.diff(ends, prepend=0).ravel()).reshape(len(distances), count)


def _in_kernel(
    metric: Metric, targets: np.ndarray, sources: np.ndarray, caps: np.ndarray, request: Request, work: int
) -> Survey:
    from rsdb.kernels import compiler, marks, screen, sweep, tree

    count, weights, slack, radii = request
    xs, ys = threads.in_threads(lambda side: tree.build(side, sort=len(targets) >= _FEWEST_TO_SORT), [targets, sources])
    job = sweep.Job(
        caps,
        float(metric.mismatch),
        float(metric.p),
        int(metric.spared),
        float(slack),
        np.array(radii, float),
        *sweep.compressed(weights, ys.order),
    )
    screening = screen.prepare(xs, ys, metric.p == 2 and bool(np.isinf(caps).all()))
    constants = xs, ys, screening, (marks.prepare(xs, caps), marks.prepare(ys, caps)), job
    rings, columns = (0, 0) if weights is None else (len(radii) + 1, int(weights.columns.max()) + 1)

    def run(task: range, room: int = 1 << 15) -> Survey:
        height = min(len(task) * tree.LEAF, len(targets) - task.start * tree.LEAF)
        heaps, sums = np.full((height, count), metric.horizon), np.zeros((rings, height, columns), np.int32)
        arguments = *constants, task.start, heaps, sums, np.empty(room, np.int64), np.empty(room)
        if not compiler.ready(sweep.sweep, *arguments)(*arguments):
            return run(task, 8 * room)
        tallies = [Tally.dense(ring).shifted(task.start * tree.LEAF) for ring in sums]
        return Survey(np.sort(heaps[:, : 0 if rings else count], axis=1), tallies)

    leaves = len(xs.points)
    shares = max(min(4 * threads.COUNT, work // 10_000_000), work // _WORK_PER_TASK, 1)
    step = max(min(-(-leaves // shares), _CELLS_PER_TASK // (tree.LEAF * (rings * columns + count))), 1)
    tasks = [range(first, min(first + step, leaves)) for first in range(0, leaves, step)]
    parts = [run(range(0))]  # Any compiling happens here, once.
    with progress("Finding the nearest objects", len(tasks)) as advance:
        for part in threads.in_threads(run, tasks):
            parts.append(part)
            advance(1)
    found, place = _stacked(parts), np.empty_like(xs.order)
    place[xs.order] = np.arange(len(place))
    return Survey(found.distances[place], [ring.take(place) for ring in found.rings])
