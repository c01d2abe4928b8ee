"""Picks the best of the settings that `tune` tried, within the user's bounds on the error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from rsdb.arguments import exact
from rsdb.decisions.evaluation import Outcomes
from rsdb.decisions.trials import SIZEABLE_CLASS
from rsdb.errors import Error
from rsdb.settings.definition import Definition
from rsdb.settings.policy import Policy


@dataclass(frozen=True)
class Setting:
    """One combination of settings, and how the trials came out under it."""

    definition: Definition
    is_current: bool
    decided: int
    wrong: int
    widened: int
    cost: float
    by_class: Outcomes

    @property
    def class_error(self) -> float:
        """The greatest error of any class, or NaN if nothing was decided."""
        decided = self.by_class.decided
        errors = self.by_class.rejected_wrong[decided > 0] / decided[decided > 0]
        return errors.max() if len(errors) else math.nan

    @property
    def misses_a_class(self) -> bool:
        return bool(((self.by_class.members >= SIZEABLE_CLASS) & (self.by_class.accepted_right == 0)).any())

    def policy(self, current: Definition) -> Policy:
        """Return what must change in the current definition, apart from its relation."""
        own = self.definition
        min_neighbors = None if own.min_neighbors == current.min_neighbors else own.min_neighbors
        if _thresholds(own) == _thresholds(current):
            return Policy(min_neighbors=min_neighbors)
        return Policy(thresholds=own.thresholds, class_thresholds={}, min_neighbors=min_neighbors)


@dataclass(frozen=True)
class Bounds:
    """The errors that the user allows, and how sure it must be that new rows stay within them."""

    max_error: Fraction | None
    max_class_error: Fraction | None
    confidence: Fraction | None

    @classmethod
    def of(cls, max_error: Any, max_class_error: Any, confidence: Any) -> Bounds:
        bounds = cls(
            _share(max_error, "max_error"), _share(max_class_error, "max_class_error"), _share(confidence, "confidence")
        )
        if bounds.confidence in (0, 1):
            raise Error(f"confidence is {confidence}. Choose one between 0 and 1, such as 0.95.")
        if bounds.confidence is not None and not bounds:
            raise Error("confidence has no bound to apply to. Give max_error or max_class_error too.")
        return bounds

    def __bool__(self) -> bool:
        return self.max_error is not None or self.max_class_error is not None

    def __str__(self) -> str:
        parts = [] if self.max_error is None else [f"{float(self.max_error):g}"]
        parts += [] if self.max_class_error is None else [f"{float(self.max_class_error):g} in each class"]
        sure = "" if self.confidence is None else f" with confidence {float(self.confidence):g}"
        return " and ".join(parts) + sure

    def admit(self, setting: Setting, settings_tried: int) -> bool:
        """Return whether a setting is within the bounds.

        With a confidence, each bound must pass an exact one-sided binomial test. The settings share the allowed risk
        equally (Bonferroni), so it also covers whichever one is picked. A setting's bounds need not share it: a
        setting that breaks any bound is admitted only if the test of that very bound goes wrong.
        """
        tests = [] if self.max_error is None else [(setting.wrong, setting.decided, self.max_error)]
        if self.max_class_error is not None:
            outcomes = setting.by_class
            counts = zip(outcomes.rejected_wrong.tolist(), outcomes.decided.tolist(), strict=True)
            tests += [(wrong, decided, self.max_class_error) for wrong, decided in counts]
        if any(wrong > limit * decided for wrong, decided, limit in tests):
            return False
        if self.confidence is None:
            return True
        risk = (1 - self.confidence) / settings_tried
        return all(limit == 1 or binomial_cdf(wrong, decided, float(limit)) <= risk for wrong, decided, limit in tests)


def pick(settings: Sequence[Setting], current: Definition, bounds: Bounds) -> Setting:
    """Return the cheapest setting if the model has costs, and otherwise the one that defers least.

    Ties go to the setting that errs least, and then to the current one.
    """
    if current.has_costs:
        candidates = [each for each in settings if _thresholds(each.definition) == _thresholds(current)]
    else:
        candidates = [each for each in settings if not each.misses_a_class]
    if bounds:
        candidates = [each for each in candidates if each.decided]
    admitted = [each for each in candidates if bounds.admit(each, len(settings))]
    if admitted:
        return min(admitted, key=lambda s: (np.nan_to_num(s.cost), -s.decided, s.wrong, not s.is_current))
    remedy = "Allow a greater error, or try a greater min_neighbors or other attributes."
    if candidates:
        reason = f"the least is {min(each.wrong / each.decided for each in candidates):.4g}"
        if bounds.max_class_error is not None:
            reason += f" overall, and {min(each.class_error for each in candidates):.4g} in the worst class"
        if bounds.confidence is not None:
            reason += ", before any margin for chance"
            remedy = "Allow a greater error or a lower confidence, or try more objects (sample)."
    elif current.has_costs or not any(each.decided for each in settings):
        reason = "each defers every object"
    else:
        reason = f"under each, some class of {SIZEABLE_CLASS} or more members is never decided correctly"
        remedy = "Say what mistakes cost, with Thresholds.from_costs, or try other attributes."
    raise Error(f'No setting of model "{current.name}" errs at most {bounds}: {reason}.\n{remedy}')


def binomial_cdf(successes: int, trials: int, probability: float) -> float:
    """Return the probability of at most so many successes. `probability` is below 1."""
    if probability == 0:
        return 1.0
    counts = np.arange(successes)
    log_ratios = np.log((trials - counts) / (counts + 1)) + math.log(probability / (1 - probability))
    log_terms = trials * math.log1p(-probability) + np.append(0, log_ratios.cumsum())
    return float(np.exp(np.logaddexp.reduce(log_terms)))


def _thresholds(definition: Definition) -> tuple[object, ...]:
    return definition.thresholds, definition.class_thresholds


def _share(value: Any, setting: str) -> Fraction | None:
    if value is None:
        return None
    if not 0 <= (share := exact(value, setting)) <= 1:
        raise Error(f"{setting} is {value}, which is no share. Choose one from 0 to 1.")
    return share
