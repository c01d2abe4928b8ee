"""A probe in NumPy, for small jobs: a block of pairs, thinned out attribute by attribute."""

import numpy as np

from rsdb.kernels.rule import Penalty
from rsdb.kernels.tally import run_starts
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import UNCOUNTED, Plan, related_without, with_penalty

_CELLS_PER_BLOCK = 1 << 16  # The running sums stay in the processor's cache.
_THIN_BELOW = 0.3  # Listed pairs cost three times as much each as a full block's.


def count(
    penalty: Penalty, plan: Plan, targets: Cases, sources: Cases, cone: int, bands: np.ndarray, counts: np.ndarray
) -> None:
    """Fill `counts[variant, band, target]` for one cone."""
    step = _CELLS_PER_BLOCK // len(sources) + 1
    with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
        for start in range(0, len(targets), step):
            rows = np.arange(start, min(start + step, len(targets)))
            _Block(penalty, plan, targets, sources, cone, rows).count(bands, counts)


class _Block:
    """The pairs `(x, y)` that may still be related: at first a column against a row, then two lists."""

    def __init__(self, penalty: Penalty, plan: Plan, targets: Cases, sources: Cases, cone: int, rows: np.ndarray):
        self.penalty, self.plan, self.targets, self.sources, self.cone = penalty, plan, targets, sources, cone
        self.x, self.y = rows[:, None], np.arange(len(sources))

    def count(self, bands: np.ndarray, counts: np.ndarray) -> None:
        plan, width = self.plan, counts.shape[1]
        self._relate(np.where(bands == UNCOUNTED, np.inf, 0.0))
        if len(self.x) == 0:
            return
        band = bands[self.targets.places[self.x], self.sources.places[self.y]]
        if plan.excusing_budget >= 0:
            total = sum(self._penalties(some).sum(axis=0) for some in self._shares(np.arange(len(plan.parameters))))
            band[total <= plan.excusing_budget] = 0
        cells = self.x * width + band
        if width > 1:
            order = np.argsort(cells, kind="stable")
            cells = cells[order]
            self._keep(order)
        starts, weights = run_starts(cells), self.sources.weights[self.y].astype(np.int32)
        x, band = np.divmod(cells[starts], width)
        in_base = self.rest + self.most <= plan.budget
        counts[0, band, x], done = np.add.reduceat(in_base * weights, starts), 1
        for some in self._shares(plan.toggled):
            penalties = self._penalties(some)
            if plan.dropping:
                related = related_without(self.rest, self.most, penalties, plan.budget)
            else:
                related = penalties <= 0 if plan.budget == 0 else self.rest + penalties <= plan.budget
            counts[done : done + len(some), band, x] = np.add.reduceat(related * weights, starts, 1, np.int32)
            done += len(some)

    def _relate(self, barriers: np.ndarray) -> None:
        """Leave the pairs that are related in some variant, with their penalties over the base."""
        plan = self.plan
        self.rest = barriers[self.targets.places[self.x[:, 0]]].take(self.sources.places, axis=1)
        self.most = np.zeros(self.rest.shape)
        for done, attribute in enumerate(plan.base.tolist()):
            if done % 2 == 0 and done and self._thin(_THIN_BELOW) == 0:
                return
            gap = self._gap(self.targets.columns[attribute][self.x], self.sources.columns[attribute][self.y])
            penalty = self.penalty(gap, plan.parameters[attribute])
            if plan.dropping:
                self.rest, self.most = with_penalty(self.rest, self.most, penalty)
            else:
                self.rest += penalty
        self._thin(np.inf)

    def _thin(self, below: float) -> int:
        """Drop the unrelated pairs, if the share of the others is below that. Returns their number."""
        related = self.rest <= self.plan.budget
        if (left := int(np.count_nonzero(related))) >= below * related.size:
            return left
        kept = np.flatnonzero(related)
        if related.ndim == 1:
            self._keep(kept)
        else:
            x = kept // len(self.y)
            self.x, self.y = x + self.x[0], kept - x * len(self.y)
            self.rest, self.most = self.rest.take(kept), self.most.take(kept)
        return left

    def _keep(self, kept: np.ndarray) -> None:
        self.x, self.y, self.rest, self.most = self.x[kept], self.y[kept], self.rest[kept], self.most[kept]

    def _shares(self, attributes: np.ndarray) -> list[np.ndarray]:
        step = _CELLS_PER_BLOCK // max(len(self.x), len(self.sources)) + 1
        return [attributes[start : start + step] for start in range(0, len(attributes), step)]

    def _penalties(self, attributes: np.ndarray) -> np.ndarray:
        """[attribute, pair], for listed pairs. `x` ascends."""
        first, last = self.x[0], self.x[-1]
        xs = self.targets.columns[attributes, first : last + 1].take(self.x - first, axis=1)
        ys = self.sources.columns[attributes].take(self.y, axis=1)
        return self.penalty(self._gap(xs, ys), self.plan.parameters[attributes, None])

    def _gap(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return xs - ys if self.cone else ys - xs
