"""Radius search in the compiled kernel. Both sides become trees, and the cores share the targets' leaves."""

import threading
from collections import defaultdict
from dataclasses import replace

import numpy as np

from rsdb.kernels import prefilters, tally_kernels, threads
from rsdb.kernels.compiler import call
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius.job import PairBuffer, RadiusJob
from rsdb.kernels.radius.kernel import Converse, traversal
from rsdb.kernels.tally import EMPTY, FEW_COLUMNS, CompressedRows, Tally
from rsdb.kernels.tree import LEAF, Tree

_PAIRS_PER_TASK = 1 << 20
_MOST_CONVERSE_CELLS = 1 << 22  # Each thread keeps a table of all sources by class.


def count(job: RadiusJob) -> tuple[Tally, Tally]:
    """Return the targets' sums and the sources'. One pass finds both, unless the sources' table would be too large."""

    def fits(tally: Tally) -> bool:
        return tally.shape[1] <= FEW_COLUMNS or len(job.sources) * tally.shape[1] <= _MOST_CONVERSE_CELLS

    if job.is_self_join and fits(job.weights):
        return _self_join(job), EMPTY
    if fits(job.back):
        return _Pass(job, job.back, job.pair_buffer).run()
    sources, targets = (
        each if job.rule.is_symmetric else PointSet(-each.points) for each in (job.targets, job.sources)
    )
    converse = replace(job, targets=targets, sources=sources, weights=job.back)
    return _Pass(job, EMPTY, job.pair_buffer).run()[0], _Pass(converse, EMPTY, PairBuffer(0)).run()[0]


def _self_join(job: RadiusJob) -> Tally:
    points = len(job.targets)
    half = PairBuffer((job.pair_buffer.room - points) // 2)
    sums = Tally.sum(_Pass(job, job.weights, half, is_self_join=True).run())
    if (pairs := half.pairs()) is None:
        job.pair_buffer.add(None)
    else:
        job.pair_buffer.add(np.concatenate([pairs, pairs[:, ::-1], np.arange(points).repeat(2).reshape(-1, 2)]))
    return sums


class _Pass:
    """One run of the kernel over all the targets."""

    def __init__(self, job: RadiusJob, back: Tally, pair_buffer: PairBuffer, is_self_join: bool = False) -> None:
        rule, (targets, sources) = job.rule, job.trees
        self.job, self.pair_buffer, self.has_converse = job, pair_buffer, bool(back)
        self.targets, self.sources, self.columns = targets, sources, max(job.weights.shape[1], 1)
        weights, parameters = _in_tree_order(job.weights, sources), rule.parameters.astype(targets.points.dtype)
        grid = prefilters.quantize(targets, sources, rule.is_euclidean)
        self.constants = sources, grid, weights, parameters, float(rule.budget)

        shape = (len(job.sources) + len(sources.points), back.shape[1]) if back else (0, 0)
        back_weights = _in_tree_order(back, targets) if back and not is_self_join else weights
        self.one_way = Converse(weights, np.empty((0, 0), np.int32), is_self_join)
        self.by_thread = defaultdict[int, Converse](
            lambda: Converse(back_weights, np.zeros(shape, np.int32), is_self_join)
        )

    def run(self) -> tuple[Tally, Tally]:
        self._traverse(range(0), self.one_way, 0)  # Any compiling happens here, where Ctrl-C can stop it.
        leaves, cells = len(self.targets.points), self.columns * LEAF
        parts: list = []
        for part, pairs in threads.map_leaves(self._count, leaves, self.job.work, cells, "Counting neighbours"):
            parts.append(part)
            self.pair_buffer.add(pairs)
        del self.constants  # Here and below, large arrays are let go as soon as they have served.
        sums = np.concatenate(parts) if self.columns <= FEW_COLUMNS else Tally.stack(parts)
        parts.clear()
        positions = self.targets.positions()
        converse = self._converse(positions if self.sources is self.targets else None)
        if isinstance(sums, Tally):
            sums = sums.take(positions)
            return sums.packed(), converse
        return Tally.dense(sums.take(positions, axis=0)), converse

    def _count(self, leaves: range) -> tuple[np.ndarray | Tally, np.ndarray | None]:
        """Return the sums of some leaves, and their pairs while there is room."""
        room = max(min(_PAIRS_PER_TASK, self.pair_buffer.room), 0)
        sums, pairs, found = self._traverse(leaves, self.by_thread[threading.get_ident()], room)
        if room < found <= self.pair_buffer.room:
            _, pairs, _ = self._traverse(leaves, self.one_way, found)
        listed = pairs[:found].copy() if found <= len(pairs) else None
        if self.columns <= FEW_COLUMNS:
            return sums.transpose(0, 2, 1).reshape(-1, self.columns), listed
        return Tally(*tally_kernels.of_leaves(sums)).shifted(leaves.start * LEAF), listed

    def _traverse(self, leaves: range, converse: Converse, room: int) -> tuple[np.ndarray, np.ndarray, int]:
        sums, pairs = np.zeros((len(leaves), self.columns, LEAF), np.int32), np.empty((room, 2), np.int64)
        traverse = traversal(self.job.rule.penalty)
        return sums, pairs, call(traverse, self.targets, leaves.start, *self.constants, converse, sums, pairs)

    def _converse(self, positions: np.ndarray | None) -> Tally:
        """Add up the threads' sums for the sources. Each source also gets what was added to its whole leaf."""
        if not self.has_converse:
            return EMPTY
        table = self.by_thread.popitem()[1].sums
        while self.by_thread:
            table += self.by_thread.popitem()[1].sums
        size = len(self.sources.order)
        table[:size] += table[size:].repeat(LEAF, axis=0)[:size]
        return Tally.dense(table.take(self.sources.positions() if positions is None else positions, axis=0))


def _in_tree_order(weights: Tally, tree: Tree) -> CompressedRows:
    """Return one row of weights for each point in the tree's order, followed by one with each leaf's sums."""
    points = weights.take(tree.order)
    first = points.compressed(len(tree.order))
    second = Tally.of(points.rows // LEAF, points.columns, points.counts).compressed(len(tree.points))
    starts = np.concatenate([first.starts, second.starts[1:] + first.starts[-1]])
    return CompressedRows(starts, np.append(first.columns, second.columns), np.append(first.counts, second.counts))
