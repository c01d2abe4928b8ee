"""Counts under subsets in NumPy, for small jobs.

A block of pairs sums its penalties over the base one attribute at a time, and drops the pairs that go over
the budget. Each variant then takes one more penalty on the few pairs that are left.
"""

import numpy as np

from rsdb.kernels.rule import Penalty
from rsdb.kernels.subsets.inputs import UNCOUNTED, CountPlan, Groups, related_without, with_penalty
from rsdb.kernels.tally import run_starts

_CELLS_PER_BLOCK = 1 << 15  # The running sums stay in the processor's cache.
_FEW = 2_000  # On so few pairs, NumPy's calls cost more than its arithmetic.
_THIN_BELOW = 0.3  # Listed pairs cost three times as much each as a full block's.


def count(
    penalty: Penalty, plan: CountPlan, targets: Groups, sources: Groups, buckets: np.ndarray, counts: np.ndarray
) -> None:
    """Fill `counts[variant, cone, bucket, target]`."""
    step = _CELLS_PER_BLOCK // len(sources) + 1
    with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
        for start in range(0, len(targets), step):
            rows = slice(start, min(start + step, len(targets)))
            for cone, own in enumerate(buckets):
                _PairBlock(penalty, plan, targets, sources, cone, rows).count(own, counts[:, cone])


class _PairBlock:
    """The pairs `(x, y)` that may still be related: at first a column against a row, then two lists."""

    def __init__(self, penalty: Penalty, plan: CountPlan, targets: Groups, sources: Groups, cone: int, rows: slice):
        self.penalty, self.plan, self.targets, self.sources, self.cone = penalty, plan, targets, sources, cone
        self.rows, self.x, self.y = rows, np.arange(rows.start, rows.stop)[:, None], np.arange(len(sources))

    def count(self, buckets: np.ndarray, counts: np.ndarray) -> None:
        plan, width = self.plan, counts.shape[1]
        self._relate(buckets)
        if len(self.x) == 0:
            return
        bucket = buckets.take(self.targets.class_indexes[self.x] * len(buckets) + self.sources.class_indexes[self.y])
        if plan.exempt_budget >= 0:
            total = sum(self._penalties(some).sum(axis=0) for some in self._shares(np.arange(len(plan.parameters))))
            bucket[total <= plan.exempt_budget] = 0
        if width > 1:  # A target's pairs in one bucket must follow one another.
            order = np.argsort(bucket, kind="stable")
            bucket = bucket[order]
            self._keep(order)
        starts, weights = run_starts(self.x * width + bucket), self.sources.weights[self.y].astype(np.int32)
        x, bucket, done = self.x[starts], bucket[starts], 1
        counts[0, bucket, x] = np.add.reduceat((self.rest + self.most <= plan.budget) * weights, starts)
        for some in self._shares(plan.toggled):
            penalties = self._penalties(some)
            if plan.dropping:
                related = related_without(self.rest, self.most, penalties, plan.budget)
            elif plan.budget == 0:
                related = np.logical_not(penalties)
            else:
                related = self.rest + penalties <= plan.budget
            counts[done : done + len(some), bucket, x] = np.add.reduceat(related * weights, starts, 1, np.int32)
            done += len(some)

    def _relate(self, buckets: np.ndarray) -> None:
        """Keep the pairs that are related in some variant, with their penalties over the base."""
        plan, barriers = self.plan, np.where(buckets[self.targets.class_indexes[self.rows]] == UNCOUNTED, np.inf, 0.0)
        self.rest = barriers.take(self.sources.class_indexes, axis=1)
        self.most = np.zeros(self.rest.shape)
        done = 0
        while done < len(plan.base) and (done % 2 or not self._thin(_THIN_BELOW if self.rest.size > _FEW else np.inf)):
            attribute, done = plan.base[done], done + 1
            gap = self._gap(self.targets.columns[attribute][self.x], self.sources.columns[attribute])
            self._add(self.penalty(gap, plan.parameters[attribute]))
        self._thin(np.inf)
        while done < len(plan.base) and len(self.x):
            some = plan.base[done : done + max(_FEW * 8 // len(self.x), 2)]
            self._add_all(self._penalties(some))
            self._thin(np.inf)
            done += len(some)

    def _add(self, penalty: np.ndarray) -> None:
        if self.plan.dropping:
            self.rest, self.most = with_penalty(self.rest, self.most, penalty)
        else:
            self.rest += penalty

    def _add_all(self, penalties: np.ndarray) -> None:
        """Add several rows of penalties. The result equals that of `_add` on each in turn, to the last bit."""
        if len(self.x) > _FEW // 8:
            for penalty in penalties:
                self._add(penalty)
            return
        if self.plan.dropping:
            running = np.maximum.accumulate(np.vstack([self.most, penalties]))
            self.most, penalties = running[-1], np.minimum(running[:-1], penalties)
        self.rest = np.cumsum(np.vstack([self.rest, penalties]), axis=0)[-1]

    def _thin(self, below: float) -> bool:
        """Keep only the related pairs, if their share is `below` a limit. Return whether it is."""
        related = self.rest <= self.plan.budget
        if np.count_nonzero(related) / max(related.size, 1) >= below:
            return False
        kept = np.flatnonzero(related)
        if related.ndim == 1:
            self._keep(kept)
        else:
            x = kept // len(self.y)
            self.x, self.y = x + self.rows.start, kept - x * len(self.y)
            self.rest, self.most = self.rest.take(kept), self.most.take(kept)
        return True

    def _keep(self, kept: np.ndarray) -> None:
        self.x, self.y, self.rest, self.most = self.x[kept], self.y[kept], self.rest[kept], self.most[kept]

    def _shares(self, attributes: np.ndarray) -> list[np.ndarray]:
        step = _CELLS_PER_BLOCK // max(len(self.x), len(self.sources)) + 1
        return [attributes[start : start + step] for start in range(0, len(attributes), step)]

    def _penalties(self, attributes: np.ndarray) -> np.ndarray:
        """Return the penalties of the listed pairs, as [attribute, pair]."""
        xs = self.targets.columns[attributes, self.rows].take(self.x - self.rows.start, axis=1)
        ys = self.sources.columns[attributes].take(self.y, axis=1)
        return self.penalty(self._gap(xs, ys), self.plan.parameters[attributes, None])

    def _gap(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return xs - ys if self.cone else ys - xs
