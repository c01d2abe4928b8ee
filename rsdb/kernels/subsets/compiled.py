"""Counts under subsets in the compiled kernel, on this machine's cores or on a cluster."""

from functools import partial

import numpy as np

from rsdb.kernels import cluster, dispatch, threads, tree
from rsdb.kernels.compiler import call
from rsdb.kernels.rule import Penalty
from rsdb.kernels.subsets.inputs import CountPlan, Groups
from rsdb.kernels.subsets.kernel import GroupTree, subset_sweep
from rsdb.kernels.tally import run_starts
from rsdb.kernels.tree import LEAF

_FEWEST_TO_SORT = 1_000  # With fewer groups, putting near ones together costs more than it saves.
_MOST_SORTED_BY = 16


def count(
    penalty: Penalty,
    plan: CountPlan,
    targets: Groups,
    sources: Groups,
    buckets: np.ndarray,
    counts: np.ndarray,
    work: int,
) -> None:
    """Fill `counts[variant, cone, bucket, target]`."""
    sort_by = plan.base[:_MOST_SORTED_BY] if min(len(targets), len(sources)) >= _FEWEST_TO_SORT else plan.base[:0]
    used = np.arange(len(plan.parameters)) if plan.exempt_budget >= 0 else np.union1d(plan.base, plan.toggled)
    xs = group_tree(targets, used, sort_by)
    ys = xs if sources is targets else group_tree(sources, used, sort_by)
    base, toggled = np.searchsorted(used, plan.base), np.searchsorted(used, plan.toggled)
    narrow = plan._replace(base=base, toggled=toggled, parameters=plan.parameters[used])
    search = cluster.Search(xs.tree, ys.tree, partial(_is_near, penalty, narrow, len(buckets)))
    if tasks := dispatch.cluster_tasks(search, work):
        blocks = list(map(targets.take, tasks.target_rows)), list(map(sources.take, tasks.source_rows))
        for i, _, sums in tasks.run(partial(_count_blocks, penalty, plan, buckets, counts.shape[:-1]), *blocks):
            counts[..., tasks.target_rows[i]] += sums
        return
    for cone, own in enumerate(buckets):
        sides = (side._replace(tree=side.tree.mirrored()) if cone else side for side in (xs, ys))
        _count_cone(penalty, narrow, own, counts[:, cone], *sides)


def group_tree(groups: Groups, used: np.ndarray, sort_by: np.ndarray) -> GroupTree:
    """Put the `used` attributes into leaves, class by class, and within a class in k-d order over `sort_by`."""
    order = np.argsort(groups.class_indexes.astype(np.int16), kind="stable")
    if len(sort_by):
        starts = run_starts(groups.class_indexes[order])
        for start, rows in zip(starts, np.split(order, starts[1:]), strict=True):
            if len(rows) > LEAF:  # The order is rolled so that its leaves line up with those of the whole tree.
                rows[:] = np.roll(rows[tree.kd_order(groups.columns[sort_by[:, None], rows].T)], -start % LEAF)
    built = tree.of_columns(groups.columns, used, order)
    return GroupTree(built, groups.class_indexes[order], groups.weights[order].astype(np.int32))


def _count_cone(
    penalty: Penalty, plan: CountPlan, buckets: np.ndarray, counts: np.ndarray, xs: GroupTree, ys: GroupTree
) -> None:
    variants, size, _ = counts.shape

    def run(leaves: range) -> None:
        sums = np.zeros((len(leaves), variants, size, LEAF), np.int32)
        call(subset_sweep(penalty), xs, leaves.start, ys, plan, buckets, sums)
        rows = xs.tree.order[leaves.start * LEAF : leaves.stop * LEAF]
        counts[..., rows] = sums.transpose(1, 2, 0, 3).reshape(variants, size, len(leaves) * LEAF)[..., : len(rows)]

    run(range(0))  # Any compiling happens here, where Ctrl-C can stop it.
    work = len(xs.weights) * len(ys.weights) * (len(plan.parameters) + 1)
    list(threads.map_leaves(run, len(xs.tree.points), work, variants * size * LEAF, "Counting neighbours"))


def _is_near(penalty: Penalty, plan: CountPlan, cones: int, gaps: np.ndarray) -> np.ndarray:
    """Return whether each row of gaps is within the budget for some variant and cone."""
    kept = len(plan.base) - plan.dropping  # A variant may drop the largest penalty.
    penalties = (penalty(sign * gaps[:, plan.base], plan.parameters[plan.base]) for sign in (1, -1)[:cones])
    totals = [np.sort(each, axis=1)[:, :kept].sum(axis=1) for each in penalties]
    return np.min(totals, axis=0) * (1 - 1e-12) <= plan.budget  # The kernel sums in another order.


def _count_blocks(
    penalty: Penalty, plan: CountPlan, buckets: np.ndarray, shape: tuple[int, ...], targets: Groups, sources: Groups
) -> np.ndarray:
    counts = np.zeros((*shape, len(targets)), np.int32)
    count(penalty, plan, targets, sources, buckets, counts, work=0)
    return counts
