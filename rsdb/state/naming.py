"""Names the classes or unions that a model has now."""

from collections.abc import Mapping
from typing import Any

from rsdb.settings import class_names, policy
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState


def targets(state: ModelState) -> list[str]:
    """Return the model's classes, or under dominance its unions, in order."""
    classes = Classes(state.definition, state.totals.classes)
    return [target.name for target in state.definition.relation.targets.of(classes.present)]


def target(state: ModelState, given: Any) -> str:
    """Return the name of the class or union that a user gave as a value or as text."""
    definition = state.definition
    return class_names.among(state.session, definition, targets(state), given, definition.relation.targets.noun)


def with_class_thresholds(state: ModelState, definition: Definition, given: Mapping[Any, Thresholds]) -> Definition:
    """Return the definition with thresholds for single classes."""
    classes = class_names.in_table(state.session, state.source, definition)
    return policy.with_class_thresholds(state.session, definition, classes, given)
