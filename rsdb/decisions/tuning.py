"""Error against deferral, over radii drawn from the data and over thresholds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.decisions.evaluation import Outcomes, numbers, rate
from rsdb.decisions.trials import Trials
from rsdb.errors import Error
from rsdb.kernels.metric import Metric
from rsdb.kernels.nearest import Request, survey
from rsdb.kernels.tally import Tally
from rsdb.relations import Tolerance
from rsdb.relations.base import TIE_RULE, checked_radius
from rsdb.settings.create import instance
from rsdb.settings.definition import Definition
from rsdb.settings.radius import least_radius, radii_with
from rsdb.settings.thresholds import Thresholds
from rsdb.state.model_state import ModelState

NEIGHBORS = (2, 5, 10, 20, 50, 100)  # What the median object has, at the radii that are tried.
ALPHAS = (50, 60, 70, 75, 80, 85, 90, 95, 99, 100)
MOST_SETTINGS = 1_000
_ALIKE = 0.05  # A radius this close to the model's own would only repeat it.


@dataclass(frozen=True)
class Setting:
    definition: Definition
    deferred: int
    wrong: int
    widened: int
    cost: float


@dataclass(frozen=True)
class Tuning:
    current: Definition
    objects: int
    settings: list[Setting]

    def pick(self, max_error: Fraction) -> Setting:
        """The one that defers least within the error. Of equals, the one that errs least, or else the current."""
        errors = [(Fraction(s.wrong, self.objects - s.deferred), s) for s in self.settings if s.deferred < self.objects]
        if allowed := [setting for error, setting in errors if error <= max_error]:
            return min(allowed, key=lambda s: (s.deferred, s.wrong, s.definition != self.current))
        least = f"the least is {float(min(e for e, _ in errors)):.4g}" if errors else "each defers every object"
        raise Error(
            f'No setting of model "{self.current.name}" errs at most {float(max_error):g}: {least}.\n'
            "Allow a greater max_error, or try a greater min_neighbors or other attributes."
        )

    def table(self, picked: Setting | None) -> pa.Table:
        def column(values: Iterable[Any], kind: type = float) -> np.ndarray:
            return np.array(list(values), kind)

        settings, definitions = self.settings, [setting.definition for setting in self.settings]
        deferred = column((s.deferred for s in settings), int)
        return arrow.table(
            radius=numbers(column(getattr(d.relation, "radius", np.nan) for d in definitions)),
            alpha=numbers(column(np.nan if d.class_thresholds else d.thresholds.alpha for d in definitions)),
            beta=numbers(column(np.nan if d.class_thresholds else d.thresholds.beta for d in definitions)),
            deferral=deferred / self.objects,
            **rate("error", column((s.wrong for s in settings), int), self.objects - deferred),
            widened=column(s.widened for s in settings) / self.objects,
            cost=numbers(column(s.cost for s in settings)),
            current=column((d == self.current for d in definitions), np.uint8),
            picked=column((s is picked for s in settings), np.uint8),
        )


def tune(
    state: ModelState,
    min_neighbors: int,
    sample: int | None,
    radii: Iterable[float] | None,
    thresholds: Iterable[Thresholds] | None,
) -> Tuning:
    """Try every radius with all thresholds. The model's own are always among them."""
    for setting, given in {"radii": radii, "thresholds": thresholds}.items():
        if isinstance(given, str) or not isinstance(given, Iterable | None):
            raise Error(f"{setting} is {given!r}. Give a list of those to try.")
    current, trials = state.definition, Trials(state, min_neighbors, sample)
    labellings, radii = _labellings(current, thresholds), _radii(current, trials, radii)
    if (count := len(labellings) * max(len(radii), 1)) > MOST_SETTINGS:
        raise Error(f"That makes {count:,} settings, and the most is {MOST_SETTINGS:,}. Try fewer radii or thresholds.")
    relations = [replace(current.relation, **{"radius": radius}) for radius in radii] or [current.relation]
    prices = [current.thresholds_of(text) for text in trials.classes.values()]
    settings = []
    for relation, found in zip(relations, trials.evidence(_cones(trials, radii)), strict=True):
        widened = int(trials.number @ found.widened)
        for labelling, decisions in zip(labellings, trials.decisions_under(labellings, found), strict=True):
            outcomes = Outcomes.of(trials, decisions)
            deferred, wrong = int(outcomes.deferred.sum()), int(outcomes.rejected_wrong.sum())
            cost = outcomes.costs(prices)[-1]
            settings.append(Setting(replace(labelling, relation=relation), deferred, wrong, widened, cost))
    return Tuning(current, int(trials.number.sum()), settings)


def _labellings(current: Definition, thresholds: Iterable[Thresholds] | None) -> list[Definition]:
    if thresholds is None:
        thresholds = [Thresholds(alpha / 100, (100 - alpha) / 100) for alpha in ALPHAS]
    given = dict.fromkeys(instance(own, Thresholds, "Each of thresholds") for own in thresholds)
    others = (replace(current, thresholds=own, class_thresholds={}) for own in given)
    labellings = [current, *(other for other in others if other != current)]
    return sorted(labellings, key=lambda each: (bool(each.class_thresholds), each.thresholds.alpha))


def _radii(current: Definition, trials: Trials, radii: Iterable[float] | None) -> list[float]:
    own = getattr(current.relation, "radius", None)
    if own is None:
        if radii is not None:
            raise Error(f'The relation of model "{current.name}" has no radius, so it takes no radii. Leave them out.')
        return []
    if radii is None and not current.space.nominal.all():
        labelled = trials.labelled
        drawn = radii_with(np.repeat(labelled.points, labelled.sizes, axis=0), _metric(trials), NEIGHBORS)
        radii = [radius for radius in drawn if abs(radius - own) > _ALIKE * own]
    return sorted({own, *map(checked_radius, () if radii is None else radii)})


def _cones(trials: Trials, radii: Sequence[float]) -> list[list[Tally]]:
    """The neighbours at each radius: the rings up to it, which one pass over the pairs has counted."""
    if len(radii) <= 1:
        return [trials.stored_cones]
    request = Request(0, trials.labelled.members, radii=[radius * TIE_RULE for radius in radii])
    *rings, _ = survey(_metric(trials), trials.points, trials.labelled.points, request).rings
    return [[within] for within in accumulate(rings)]


def _metric(trials: Trials) -> Metric:
    space = trials.space
    if isinstance(space.relation, Tolerance):
        return least_radius(space.nominal, np.inf, spared=int(space.rule.budget))
    return least_radius(space.nominal, getattr(space.relation, "p", 2))
