"""Radius search: sum the weights of each target's neighbours."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rsdb.kernels import cluster, dispatch
from rsdb.kernels.point_set import NO_PAIRS, PointSet
from rsdb.kernels.radius import in_numpy
from rsdb.kernels.radius.job import PairBuffer, RadiusJob
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import EMPTY, Tally
lazy import rsdb.kernels.radius.compiled as compiled

FEWEST_FOR_KERNEL = 12  # With fewer points on one side, building the other side's tree is the larger job.
_WORK_OF_CONES = 3  # A cone holds a large share of all points, and NumPy has to list each related pair.

type _Block = tuple[np.ndarray, Tally]


class Found(NamedTuple):
    sums: Tally
    pairs: np.ndarray | None  # (target, source), or None if there was no room for them.
    converse: Tally = EMPTY


def search(
    rule: Rule, targets: PointSet, sources: PointSet, weights: Tally, room: int = 0, back: Tally = EMPTY
) -> Found:
    """Sum the `weights` of each target's neighbours, and list the related pairs if there are at most `room`.

    `back` gives the targets weights too. For each source, `converse` then sums the weights of the
    targets that have it as a neighbour.
    """
    if len(targets) == 0 or len(sources) == 0:
        return Found(EMPTY, NO_PAIRS)
    job = RadiusJob(rule, targets, sources, weights, back, PairBuffer(room))
    work = job.work if min(len(targets), len(sources)) >= FEWEST_FOR_KERNEL else 0
    if not dispatch.use_compiled(("radius", rule.penalty), work if rule.is_symmetric else work * _WORK_OF_CONES):
        sums, converse = in_numpy.count(job)
    elif tasks := dispatch.cluster_tasks(job.for_cluster(), work):
        sums, converse = _on_cluster(tasks, job)
    else:
        sums, converse = compiled.count(job)
    return Found(sums, job.pair_buffer.pairs(), converse)


def search_all(rule: Rule, points: PointSet, weights: Tally, room: int) -> tuple[list[Tally], np.ndarray | None]:
    """Search the points among themselves. Return their sums in each cone, and the pairs of the first cone."""
    found = search(rule, points, points, weights, room, back=EMPTY if rule.is_symmetric else weights)
    return [found.sums] if rule.is_symmetric else [found.sums, found.converse], found.pairs


def _on_cluster(tasks: cluster.Tasks, job: RadiusJob) -> tuple[Tally, Tally]:
    x_rows, y_rows, pair_buffer = tasks.target_rows, tasks.source_rows, job.pair_buffer
    xs = [(job.targets.points[rows], (job.weights if job.is_self_join else job.back).take(rows)) for rows in x_rows]
    ys = [(job.sources.points[rows], job.weights.take(rows)) for rows in y_rows]
    sums = [EMPTY] * len(xs)
    converse = sums if job.is_self_join else [EMPTY] * len(ys)
    for i, j, found in tasks.run(partial(_search_blocks, job.rule, pair_buffer.room), xs, ys):
        sums[i] += found.sums
        converse[j] += EMPTY if job.is_self_join and i == j else found.converse
        if found.pairs is None:
            pair_buffer.add(None)
            continue
        pairs = np.column_stack([x_rows[i][found.pairs[:, 0]], y_rows[j][found.pairs[:, 1]]])
        pair_buffer.add(pairs)
        if job.is_self_join and i != j:
            pair_buffer.add(pairs[:, ::-1])
    return _gathered(sums, x_rows), EMPTY if job.is_self_join else _gathered(converse, y_rows)


def _search_blocks(rule: Rule, room: int, targets: _Block, sources: _Block) -> Found:
    return search(rule, PointSet(targets[0]), PointSet(sources[0]), sources[1], room, targets[1])


def _gathered(parts: list[Tally], rows: list[np.ndarray]) -> Tally:
    """Join the blocks' tallies into one, where `rows` says which rows each block holds."""
    starts = np.cumsum([0, *map(len, rows)])
    stacked = Tally.stack([each.shifted(start) for each, start in zip(parts, starts, strict=False)])
    return Tally.of(np.concatenate(rows)[stacked.rows], stacked.columns, stacked.counts)
