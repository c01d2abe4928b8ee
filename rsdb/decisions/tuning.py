"""Runs the leave-one-out trials under many radii, thresholds and values of `min_neighbors`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from rsdb.arguments import whole
from rsdb.db import arrow
from rsdb.decisions import evidence
from rsdb.decisions.evaluation import Outcomes, numbers, rate
from rsdb.decisions.picking import Setting
from rsdb.decisions.trials import SIZEABLE_CLASS, Trials
from rsdb.errors import Error
from rsdb.kernels.nearest import NearestQuery, find_nearest
from rsdb.kernels.tally import Tally
from rsdb.relations.base import TIE_RULE, checked_radius
from rsdb.settings.definition import Definition
from rsdb.settings.points import Space
from rsdb.settings.radius import radii_with
from rsdb.settings.thresholds import Thresholds, checked_thresholds
from rsdb.state.model_state import ModelState

NEIGHBORS = (2, 5, 10, 20, 50, 100)  # The median object has so many neighbours at the radii that are tried.
MULTIPLES = (0.25, 0.5, 0.75, 1.5, 2, 3)  # These multiply the radius of a relation that has no `radius_metric`.
ALPHAS = (50, 60, 70, 75, 80, 85, 90, 95, 99, 100)
MIN_NEIGHBORS = (10, 20, 50, 100, 200)
MOST_SETTINGS = 1_000
_ALIKE = 0.05  # A radius this close to the model's own would only repeat it.


@dataclass(frozen=True)
class Tuning:
    """The settings that were tried, and the number of objects that each was tried on."""

    objects: int
    settings: list[Setting]

    def table(self, picked: Setting | None) -> pa.Table:
        """Return the columns of `tune`, with 0 and 1 for booleans."""

        def column(values: Iterable[Any], kind: type = float) -> np.ndarray:
            return np.array(list(values), kind)  # None becomes NaN.

        settings, definitions = self.settings, [setting.definition for setting in self.settings]
        decided = column((s.decided for s in settings), int)
        return arrow.table(
            radius=numbers(column(d.relation.tunable_radius for d in definitions)),
            alpha=numbers(column(None if d.class_thresholds else d.thresholds.alpha for d in definitions)),
            beta=numbers(column(None if d.class_thresholds else d.thresholds.beta for d in definitions)),
            deferral=(self.objects - decided) / self.objects,
            **rate("error", column((s.wrong for s in settings), int), decided),
            widened=column(s.widened for s in settings) / self.objects,
            cost=numbers(column(s.cost for s in settings)),
            current=column((s.is_current for s in settings), np.uint8),
            picked=column((s is picked for s in settings), np.uint8),
            min_neighbors=column((d.min_neighbors for d in definitions), np.int64),
            class_error=numbers(column(s.class_error for s in settings)),
        )


def tune(
    state: ModelState,
    min_neighbors: int | None,
    sample: int | None,
    radii: Iterable[float] | None,
    thresholds: Iterable[Thresholds] | None,
) -> Tuning:
    """Try every combination of the settings. The model's own are always among them."""
    for name, given in {"radii": radii, "thresholds": thresholds}.items():
        if isinstance(given, str) or not isinstance(given, Iterable | None):
            raise Error(f"{name} is {given!r}. Give a list of those to try.")
    current, own_minimum = state.definition, evidence.chosen_min_neighbors(state, min_neighbors)
    sample = None if sample is None else whole(sample, "sample", 1)
    per_class = max((sample or 0) // (10 * len(state.totals.classes) or 1), SIZEABLE_CLASS)
    trials = Trials(state, sample, per_class)
    labellings, radii = _labellings(current, thresholds), _radii(current, trials, radii)
    minimums = _minimums(state, own_minimum) if min_neighbors is None else [own_minimum]
    if (count := len(labellings) * max(len(radii), 1) * len(minimums)) > MOST_SETTINGS:
        raise Error(f"That makes {count:,} settings, and the most is {MOST_SETTINGS:,}. Try fewer radii or thresholds.")
    relations = [current.relation.with_radius(radius) for radius in radii] or [current.relation]
    prices = [current.thresholds_of(text) for text in trials.classes.values()]
    cones, settings = _cones(trials, radii), []
    is_uniform = np.array_equal(trials.weights, trials.class_weights)
    for minimum in minimums:
        for relation, found in zip(relations, trials.evidence(cones, minimum), strict=True):
            widened = int(trials.weights @ found.widened)
            for labelling, decisions in zip(labellings, trials.decisions(labellings, found), strict=True):
                outcomes = Outcomes.of(trials, decisions, trials.weights)
                setting = Setting(
                    replace(labelling, relation=relation, min_neighbors=minimum),
                    is_current=labelling is current and (relation, minimum) == (current.relation, own_minimum),
                    decided=int(outcomes.decided.sum()),
                    wrong=int(outcomes.rejected_wrong.sum()),
                    widened=widened,
                    cost=outcomes.costs(prices)[-1],
                    by_class=outcomes if is_uniform else Outcomes.of(trials, decisions, trials.class_weights),
                )
                settings.append(setting)
    return Tuning(int(trials.weights.sum()), settings)


def _labellings(current: Definition, thresholds: Iterable[Thresholds] | None) -> list[Definition]:
    """Return the model's definition under each of the thresholds to try, and under its own."""
    if thresholds is None:
        thresholds = [] if current.has_costs else [Thresholds(alpha / 100, (100 - alpha) / 100) for alpha in ALPHAS]
    given = dict.fromkeys(checked_thresholds(own, "Each of thresholds") for own in thresholds)
    others = (replace(current, thresholds=own, class_thresholds=frozendict()) for own in given)
    labellings = [current, *(other for other in others if other != current)]
    return sorted(labellings, key=lambda each: (bool(each.class_thresholds), each.thresholds.alpha))


def _minimums(state: ModelState, own: int) -> list[int]:
    """Return the values of `min_neighbors` to try. Only costs can say which of several is best."""
    if not (state.definition.has_costs and state.definition.widens):
        return [own]
    return sorted({own, *(number for number in MIN_NEIGHBORS if number <= state.totals.labelled // 5)})


def _radii(current: Definition, trials: Trials, given: Iterable[float] | None) -> list[float]:
    own = current.relation.tunable_radius
    if own is None:
        if given is not None:
            raise Error(f'The relation of model "{current.name}" has no radius, so it takes no radii. Leave them out.')
        return []
    if given is not None:
        return sorted({own, *map(checked_radius, given)})
    metric, labelled = current.relation.radius_metric(current.attributes), trials.labelled
    if metric is None:
        drawn = [float(f"{own * multiple:.4g}") for multiple in MULTIPLES]
    elif current.space.nominal.all():
        drawn = []
    else:
        order = labelled.granules.digests.argsort()  # The radii must not depend on the order of storage.
        drawn = radii_with(labelled.points[np.repeat(order, labelled.sizes[order])], metric, NEIGHBORS)
    return sorted({own, *(radius for radius in drawn if abs(radius - own) > _ALIKE * own)})


def _cones(trials: Trials, radii: Sequence[float]) -> list[list[Tally]]:
    """Count the tried granules' neighbours at each radius, in one pass if the relation has a `radius_metric`."""
    if len(radii) <= 1:
        return [trials.stored_cones]
    space, labelled = trials.space, trials.labelled
    metric = space.relation.radius_metric(space.attributes)
    if metric is None:
        spaces = (Space(space.relation.with_radius(radius), space.attributes, space.scaled) for radius in radii)
        return [evidence.neighbors(each, trials.points, labelled) for each in spaces]
    query = NearestQuery(0, labelled.members, radii=[radius * TIE_RULE for radius in radii])
    *rings, _ = find_nearest(metric, trials.points, labelled.points, query).rings
    return [[within] for within in accumulate(rings)]
