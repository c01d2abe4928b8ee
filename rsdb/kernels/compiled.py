"""A search in the compiled kernel: both sides as trees, and the targets' leaves shared among the cores."""

import threading
from collections import defaultdict

import numpy as np

from rsdb.kernels import screen, threads
from rsdb.kernels.compiler import ready
from rsdb.kernels.point_set import NO_PAIRS, Job, PairBuffer, PointSet, ranked
from rsdb.kernels.tally import EMPTY, FEW_COLUMNS, Tally
from rsdb.kernels.traversal import Converse, arrange, traversal
from rsdb.kernels.tree import LEAF, Tree
from rsdb.progress import progress

_WORK_PER_TASK = 4_000_000_000  # Keeps Ctrl-C and the progress bar lively.
_CELLS_PER_TASK = 1 << 21
_PAIRS_PER_TASK = 1 << 20
_MOST_CONVERSE_CELLS = 1 << 22  # Each thread keeps a table of all sources by class.


def count(job: Job) -> tuple[Tally, Tally]:
    """The targets' sums, and the sources'."""

    def fits(tally: Tally) -> bool:
        return tally.shape[1] <= FEW_COLUMNS or len(job.sources) * tally.shape[1] <= _MOST_CONVERSE_CELLS

    if job.is_mirror and fits(job.weights):
        return _mirrored(job), EMPTY
    if fits(job.back):
        return _Pass(job).run()
    sources, targets = (
        each if job.rule.is_symmetric else PointSet(-each.points) for each in (job.targets, job.sources)
    )
    converse = Job(job.rule, targets, sources, job.back, EMPTY, PairBuffer(0))
    return _Pass(job._replace(back=EMPTY)).run()[0], _Pass(converse).run()[0]


def _mirrored(job: Job) -> Tally:
    points = len(job.targets)
    half = PairBuffer((job.pair_buffer.room - points) // 2)
    sums = Tally.sum(_Pass(job._replace(back=job.weights, pair_buffer=half), is_mirror=True).run())
    if (pairs := half.pairs()) is None:
        job.pair_buffer.add(None)
    else:
        job.pair_buffer.add(np.concatenate([pairs, pairs[:, ::-1], np.arange(points).repeat(2).reshape(-1, 2)]))
    return sums


class _Pass:
    def __init__(self, job: Job, is_mirror: bool = False) -> None:
        rule, back = job.rule, job.back
        self.job, self.columns = job, max(job.weights.shape[1], 1)
        self.targets, self.sources = _trees(job)
        self.places = _places(self.targets)
        weights, parameters = arrange(job.weights, self.sources), rule.parameters.astype(self.targets.points.dtype)
        screening = screen.prepare(self.sources, self.targets, rule.is_euclidean)
        self.constants = self.sources, screening, weights, parameters, float(rule.budget)

        shape = (len(job.sources) + len(self.sources.points), back.shape[1]) if back else (0, 0)
        back_weights = arrange(back, self.targets) if back and not is_mirror else weights
        self.one_way = Converse(weights, np.empty((0, 0), np.int32), is_mirror)
        self.by_thread = defaultdict[int, Converse](
            lambda: Converse(back_weights, np.zeros(shape, np.int32), is_mirror)
        )
        no_sums = np.empty((0, 0, 0), np.int32)
        self.traverse = ready(
            traversal(rule.penalty), self.targets, 0, *self.constants, self.one_way, no_sums, NO_PAIRS
        )

    def run(self) -> tuple[Tally, Tally]:
        leaves, work, columns = len(self.targets.points), self.job.work, self.columns
        shares = max(min(8 * threads.COUNT, work // 10_000_000), work // _WORK_PER_TASK, 1)
        step = max(min(-(-leaves // shares), _CELLS_PER_TASK // (columns * LEAF)), 1)
        tasks = [range(first, min(first + step, leaves)) for first in range(0, leaves, step)]
        parts: list = []
        with progress("Counting neighbours", len(tasks)) as advance:
            for part, pairs in threads.in_threads(self._count, tasks):
                parts.append(part)
                self.job.pair_buffer.add(pairs)
                advance(1)
        if columns <= FEW_COLUMNS:
            return Tally.dense(np.concatenate(parts).take(self.places, axis=0)), self._converse()
        return Tally.stack(parts).take(self.places), self._converse()

    def _count(self, leaves: range) -> tuple[np.ndarray | Tally, np.ndarray | None]:
        """The sums of some leaves, and their pairs while there is room."""
        pair_buffer, given = self.job.pair_buffer, (self.targets, leaves.start, *self.constants)
        sums = np.zeros((len(leaves), self.columns, LEAF), np.int32)
        pairs = np.empty((max(min(_PAIRS_PER_TASK, pair_buffer.room), 0), 2), np.int64)
        found = self.traverse(*given, self.by_thread[threading.get_ident()], sums, pairs)
        if len(pairs) < found <= pair_buffer.room:
            pairs = np.empty((found, 2), np.int64)
            self.traverse(*given, self.one_way, np.zeros_like(sums), pairs)
        table = sums.transpose(0, 2, 1).reshape(-1, self.columns)
        part = table if self.columns <= FEW_COLUMNS else Tally.dense(table).shifted(leaves.start * LEAF)
        return part, pairs[:found].copy() if found <= len(pairs) else None

    def _converse(self) -> Tally:
        if not self.job.back:
            return EMPTY
        table, *others = (each.sums for each in self.by_thread.values())
        for other in others:
            table += other
        places = self.places if self.sources is self.targets else _places(self.sources)
        return Tally.dense(table.take(places, axis=0) + table[len(places) :].take(places // LEAF, axis=0))


def _trees(job: Job) -> tuple[Tree, Tree]:
    targets, sources = job.targets, job.sources
    if job.rule.is_ordinal and targets.points.dtype != np.float32:
        sides = [targets.points] if targets is sources else [targets.points, sources.points]
        clouds = list(map(PointSet, np.split(ranked(np.concatenate(sides)), [len(targets)])[: len(sides)]))
        targets, sources = clouds[0], clouds[-1]
    return targets.tree, sources.tree


def _places(tree: Tree) -> np.ndarray:
    """Where each row stands in the tree's order."""
    places = np.empty_like(tree.order)
    places[tree.order] = np.arange(len(places))
    return places
