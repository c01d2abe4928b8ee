"""Counts the outcomes of the leave-one-out trials, class by class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.decisions.evidence import chosen_min_neighbors
from rsdb.decisions.trials import Trials
from rsdb.settings.thresholds import Thresholds
from rsdb.state.model_state import ModelState

_Z = 1.959963984540054  # The normal quantile of a two-sided 95% interval.


class Outcomes(NamedTuple):
    """Numbers of objects, with one entry for each class. To decide on one class is to reject all the others."""

    members: np.ndarray
    accepted_right: np.ndarray  # Members that were decided as the class.
    deferred: np.ndarray  # Members that were deferred.
    rejected_wrong: np.ndarray  # Members that were decided as another class.
    accepted_wrong: np.ndarray  # Other objects that were decided as the class.
    rejected_right: np.ndarray  # Other objects that were decided as another class.

    @classmethod
    def of(cls, trials: Trials, decisions: np.ndarray, weights: np.ndarray) -> Outcomes:
        def by_class(class_indexes: np.ndarray, chosen: np.ndarray | bool = True) -> np.ndarray:
            counts = np.bincount(class_indexes, weights * chosen, len(trials.members))
            return counts[list(trials.classes)].astype(np.int64)

        truth = trials.truth
        members, right, deferred = by_class(truth), by_class(truth, decisions == truth), by_class(truth, decisions == 0)
        decided, wrong = members - deferred, by_class(decisions) - right
        return cls(members, right, deferred, decided - right, wrong, decided.sum() - decided - wrong)

    @property
    def decided(self) -> np.ndarray:
        return self.members - self.deferred

    def costs(self, thresholds: Sequence[Thresholds]) -> np.ndarray:
        """Return the mean cost per object under each class's costs (NaN if it has none), and last their mean."""
        prices = np.array([own.costs or np.full((3, 2), np.nan) for own in thresholds], float)
        counts = [
            (self.accepted_right, self.accepted_wrong),
            (self.deferred, self.deferred.sum() - self.deferred),
            (self.rejected_wrong, self.rejected_right),
        ]
        each = np.einsum("cai,aic->c", prices, np.array(counts)) / self.members.sum()
        return np.append(each, np.nan if np.isnan(each).all() else np.nanmean(each))


def evaluate(state: ModelState, min_neighbors: int | None) -> pa.Table:
    """Return a row for each class, and a last one for all classes."""
    definition, trials = state.definition, Trials(state)
    outcomes = Outcomes.of(trials, trials.own_decisions(chosen_min_neighbors(state, min_neighbors)), trials.weights)
    majority = Outcomes.of(trials, np.full(len(trials.truth), trials.members.argmax()), trials.weights)
    ours, baseline = (Outcomes(*(np.append(field, field.sum()) for field in each)) for each in (outcomes, majority))
    thresholds = [definition.thresholds_of(text) for text in trials.classes.values()]
    names = arrow.from_texts(list(trials.classes.values()))
    return arrow.table(
        **{"class": pa.concat_arrays([names, pa.nulls(1, names.type)])},
        **ours._asdict(),
        **rate("deferral", ours.deferred, ours.members),
        **rate("error", ours.rejected_wrong, ours.decided),
        baseline_error=rate("error", baseline.rejected_wrong, baseline.members)["error"],
        cost=numbers(outcomes.costs(thresholds)),
        baseline_cost=numbers(majority.costs(thresholds)),
    )


def rate(name: str, count: np.ndarray, total: np.ndarray) -> dict[str, pa.Array]:
    """Return the columns of a share and its Wilson interval. A share of nothing is NULL."""
    size = np.where(total > 0, total, np.nan)
    middle = (count + _Z**2 / 2) / (size + _Z**2)
    half = _Z * np.sqrt(count * (size - count) / size + _Z**2 / 4) / (size + _Z**2)
    share = count / size  # Rounding must not put it outside its own interval.
    low, high = np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)
    return {name: numbers(share), f"{name}_low": numbers(low), f"{name}_high": numbers(high)}


def numbers(values: np.ndarray) -> pa.Array:
    return arrow.from_numpy(values, missing=np.isnan(values))
