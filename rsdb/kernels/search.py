"""Sum the weights of each target's neighbours, in NumPy, in the compiled kernel or on a cluster, as costs least."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rsdb.kernels import blocks, cluster, grouping, threads
from rsdb.kernels.rule import Penalty, Rule
from rsdb.kernels.tally import EMPTY, FEW_COLUMNS, Tally
from rsdb.progress import progress

if TYPE_CHECKING:
    from rsdb.kernels.tree import Tree

# Work is counted in comparisons of one attribute, each about a nanosecond in NumPy.
WORK_TO_LOAD_KERNEL = 300_000_000
WORK_TO_USE_KERNEL = 300_000
FEWEST_FOR_KERNEL = 12  # With fewer points on one side, building the other's tree is the larger job.
_WORK_PER_PAIR = 4
_WORK_PER_TASK = 4_000_000_000  # Keeps Ctrl-C and the progress bar lively.
_CELLS_PER_TASK = 1 << 21
_PAIRS_PER_TASK = 1 << 20
_MOST_RANKS = 1 << 24  # That single precision tells apart.

NO_PAIRS = np.empty((0, 2), np.int64)
_loaded: set[Penalty] = set()


class Cloud:
    """Points as a rule has placed them, with a tree that is built when it is first needed."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self.spatial_order: np.ndarray | slice = slice(None)
        """An order that keeps near points together, once a search has found one anyway."""

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, rows: np.ndarray) -> "Cloud":
        """The given rows, which ascend."""
        return self if len(rows) == len(self) else Cloud(self.points[rows])

    @cached_property
    def tree(self) -> "Tree":
        from rsdb.kernels import tree

        built = tree.build(self.points)
        self.spatial_order = built.order
        return tree.in_singles(built) if self.points.dtype == np.float32 else built


class Found(NamedTuple):
    sums: Tally
    pairs: np.ndarray | None  # (target, source), or None if there was no room for them.


def search(rule: Rule, targets: Cloud, sources: Cloud, weights: Tally, room: int = 0) -> Found:
    """For each target, the summed `weights` of its neighbours; and the pairs, if `room` holds them."""
    if len(targets) == 0 or len(sources) == 0:
        return Found(EMPTY, NO_PAIRS)
    shelf = _Shelf(room)
    work = len(targets) * len(sources) * (len(rule.parameters) + _WORK_PER_PAIR)
    enough = WORK_TO_USE_KERNEL if rule.penalty in _loaded else WORK_TO_LOAD_KERNEL
    if work < enough or min(len(targets), len(sources)) < FEWEST_FOR_KERNEL:
        sums = _in_numpy(rule, targets, sources, weights, shelf)
    elif workers := cluster.for_work(work):
        sums = _on_cluster(workers, rule, targets, sources, weights, shelf)
    else:
        sums = _in_kernel(rule, targets, sources, weights, shelf, work)
    return Found(sums, shelf.pairs())


def ranked(points: np.ndarray) -> np.ndarray:
    """Points on which an ordinal rule gives the same, at twice the speed. Spares each search the ranking."""
    return grouping.ranks(points).astype(np.float32, order="C") if len(points) <= _MOST_RANKS else points


class _Shelf:
    """Pairs, kept until they outgrow their room."""

    def __init__(self, room: int) -> None:
        self.room, self._blocks = room, [NO_PAIRS]

    def add(self, pairs: np.ndarray, count: int) -> None:
        self.room -= count
        self._blocks.append(pairs)
        if self.room < 0:
            self._blocks.clear()

    def pairs(self) -> np.ndarray | None:
        return np.concatenate(self._blocks) if self.room >= 0 else None


def _in_numpy(rule: Rule, targets: Cloud, sources: Cloud, weights: Tally, shelf: _Shelf) -> Tally:
    sums = []
    for pairs in blocks.related(rule, targets.points, sources.points):
        sums.append(weights.across(pairs))
        shelf.add(pairs, len(pairs))
    return Tally.sum(sums)


def _on_cluster(
    workers: cluster.Cluster, rule: Rule, targets: Cloud, sources: Cloud, weights: Tally, shelf: _Shelf
) -> Tally:
    x_rows = cluster.blocks(targets.points)
    y_rows = x_rows if sources is targets else cluster.blocks(sources.points)
    xs, ys = [targets.points[rows] for rows in x_rows], [sources.points[rows] for rows in y_rows]
    bounds = cluster.least_penalties(rule.penalty, rule.parameters, xs, ys)
    near = np.argwhere([least.cumsum(axis=1)[:, -1] <= rule.budget for least in bounds])
    weighted = [(points, weights.take(rows)) for points, rows in zip(ys, y_rows, strict=True)]
    sums = [EMPTY] * len(xs)
    for i, j, found in workers.over_pairs(partial(_search_blocks, rule, shelf.room), xs, weighted, near):
        sums[i] += found.sums
        if found.pairs is None:
            shelf.add(NO_PAIRS, shelf.room + 1)
        else:
            shelf.add(np.column_stack([x_rows[i][found.pairs[:, 0]], y_rows[j][found.pairs[:, 1]]]), len(found.pairs))
    order = targets.spatial_order = np.concatenate(x_rows)
    starts = np.cumsum([0, *map(len, x_rows)])
    stacked = Tally.stack([each.shifted(start) for each, start in zip(sums, starts, strict=False)])
    return Tally.of(order[stacked.rows], stacked.columns, stacked.counts)


def _search_blocks(rule: Rule, room: int, targets: np.ndarray, sources: tuple[np.ndarray, Tally]) -> Found:
    return search(rule, Cloud(targets), Cloud(sources[0]), sources[1], room)


def _trees(rule: Rule, targets: Cloud, sources: Cloud) -> tuple["Tree", "Tree"]:
    if rule.is_ordinal and targets.points.dtype != np.float32:
        sides = [targets.points] if targets is sources else [targets.points, sources.points]
        clouds = list(map(Cloud, np.split(ranked(np.concatenate(sides)), [len(targets)])[: len(sides)]))
        targets, sources = clouds[0], clouds[-1]
    return targets.tree, sources.tree


def _in_kernel(rule: Rule, targets: Cloud, sources: Cloud, weights: Tally, shelf: _Shelf, work: int) -> Tally:
    from rsdb.kernels import compiler, screen, traversal
    from rsdb.kernels.tree import LEAF

    traverse = traversal.traversal(rule.penalty)
    tree, source_tree = _trees(rule, targets, sources)
    leaves, columns = len(tree.points), max(weights.shape[1], 1)
    screening, arranged = screen.prepare(source_tree, tree, rule.is_euclidean), traversal.arrange(weights, source_tree)
    constants = source_tree, screening, arranged, rule.parameters.astype(tree.points.dtype), float(rule.budget)
    compiler.ready(traverse, tree, 0, *constants, np.empty((0, 0, 0), np.int32), NO_PAIRS)
    _loaded.add(rule.penalty)

    def count(task: range, room: int = _PAIRS_PER_TASK) -> tuple[Any, np.ndarray, int]:
        sums = np.zeros((len(task), columns, LEAF), np.int32)
        pairs = np.empty((max(min(room, shelf.room), 0), 2), np.int64)
        found = traverse(tree, task.start, *constants, sums, pairs)
        if len(pairs) < found <= shelf.room:
            return count(task, found)
        by_target = sums.transpose(0, 2, 1).reshape(-1, columns)
        part = by_target if columns <= FEW_COLUMNS else Tally.dense(by_target).shifted(task.start * LEAF)
        return part, pairs[:found].copy() if found <= len(pairs) else NO_PAIRS, found

    shares = max(min(8 * threads.COUNT, work // 10_000_000), work // _WORK_PER_TASK, 1)
    step = max(min(-(-leaves // shares), _CELLS_PER_TASK // (columns * LEAF)), 1)
    tasks = [range(first, min(first + step, leaves)) for first in range(0, leaves, step)]
    parts = []
    with progress("Counting neighbours", len(tasks)) as advance:
        for part, pairs, found in threads.in_threads(count, tasks):
            parts.append(part)
            shelf.add(pairs, found)
            advance(1)
    place = np.empty_like(tree.order)
    place[tree.order] = np.arange(len(place))
    if columns <= FEW_COLUMNS:
        return Tally.dense(np.concatenate(parts).take(place, axis=0))
    return Tally.stack(parts).take(place)
