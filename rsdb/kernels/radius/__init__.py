"""Sum the weights of each target's neighbours, in NumPy, in the compiled kernel or on a cluster, as costs least."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rsdb.kernels import cluster, dispatch
from rsdb.kernels.point_set import NO_PAIRS, Job, PairBuffer, PointSet
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import EMPTY, Tally

FEWEST_FOR_KERNEL = 12  # With fewer points on one side, building the other's tree is the larger job.

_Block = tuple[np.ndarray, Tally]


class Found(NamedTuple):
    sums: Tally
    pairs: np.ndarray | None  # (target, source), or None if there was no room for them.
    converse: Tally = EMPTY


def search(
    rule: Rule, targets: PointSet, sources: PointSet, weights: Tally, room: int = 0, back: Tally = EMPTY
) -> Found:
    """For each target, the summed `weights` of its neighbours; and the pairs, if `room` holds them.

    `back` gives the targets weights too. `converse` sums them for each source, over those whose neighbour it is.
    """
    if len(targets) == 0 or len(sources) == 0:
        return Found(EMPTY, NO_PAIRS)
    job = Job(rule, targets, sources, weights, back, PairBuffer(room))
    work = job.work if min(len(targets), len(sources)) >= FEWEST_FOR_KERNEL else 0
    if dispatch.choose(("radius", rule.penalty), work) == "numpy":
        sums, converse = _in_numpy(job)
    elif workers := cluster.for_work(job.work):
        sums, converse = _on_cluster(workers, job)
    else:
        from rsdb.kernels import compiled

        sums, converse = compiled.count(job)
    return Found(sums, job.pair_buffer.pairs(), converse)


def search_all(rule: Rule, cloud: PointSet, weights: Tally, room: int) -> tuple[list[Tally], np.ndarray | None]:
    """Each point against all: its sums in each cone, and the pairs of the first."""
    found = search(rule, cloud, cloud, weights, room, back=EMPTY if rule.is_symmetric else weights)
    return [found.sums] if rule.is_symmetric else [found.sums, found.converse], found.pairs


def _in_numpy(job: Job) -> tuple[Tally, Tally]:
    sums, converse = [], []
    for pairs in related_pairs(job.rule, job.targets.points, job.sources.points):
        sums.append(job.weights.across(pairs))
        converse.append(EMPTY if job.back is EMPTY else job.back.across(pairs[:, ::-1]))
        job.pair_buffer.add(pairs)
    return Tally.sum(sums), Tally.sum(converse)


def _on_cluster(workers: cluster.Cluster, job: Job) -> tuple[Tally, Tally]:
    (rule, targets, sources, weights, back, pair_buffer), is_mirror = job, job.is_mirror
    x_rows = cluster.blocks(targets.points)
    y_rows = x_rows if sources is targets else cluster.blocks(sources.points)
    sources.spatial_order = np.concatenate(y_rows)
    xs = [(targets.points[rows], (weights if is_mirror else back).take(rows)) for rows in x_rows]
    ys = [(sources.points[rows], weights.take(rows)) for rows in y_rows]
    bounds = cluster.least_penalties(rule.penalty, rule.parameters, [x for x, _ in xs], [y for y, _ in ys])
    is_near = np.array([least.cumsum(axis=1)[:, -1] <= rule.budget for least in bounds])
    near = np.argwhere(np.triu(is_near) if is_mirror else is_near)
    sums = [EMPTY] * len(xs)
    converse = sums if is_mirror else [EMPTY] * len(ys)
    for i, j, found in workers.over_pairs(partial(_search_blocks, rule, pair_buffer.room), xs, ys, near):
        sums[i] += found.sums
        converse[j] += EMPTY if is_mirror and i == j else found.converse
        if found.pairs is None:
            pair_buffer.add(None)
            continue
        pairs = np.column_stack([x_rows[i][found.pairs[:, 0]], y_rows[j][found.pairs[:, 1]]])
        pair_buffer.add(pairs)
        if is_mirror and i != j:
            pair_buffer.add(pairs[:, ::-1])
    return _gathered(sums, x_rows), EMPTY if is_mirror else _gathered(converse, y_rows)


def _search_blocks(rule: Rule, room: int, targets: _Block, sources: _Block) -> Found:
    return search(rule, PointSet(targets[0]), PointSet(sources[0]), sources[1], room, targets[1])


def _gathered(parts: list[Tally], rows: list[np.ndarray]) -> Tally:
    starts = np.cumsum([0, *map(len, rows)])
    stacked = Tally.stack([each.shifted(start) for each, start in zip(parts, starts, strict=False)])
    return Tally.of(np.concatenate(rows)[stacked.rows], stacked.columns, stacked.counts)
