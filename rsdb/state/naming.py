"""Names the classes or unions that a model has now."""

from typing import Any

from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
lazy from rsdb.settings import class_names


def targets(state: ModelState) -> list[str]:
    """Return the model's classes, or under dominance its unions, in order."""
    classes = Classes(state.definition, state.totals.classes)
    return [target.name for target in state.definition.relation.targets.of(classes.present)]


def target(state: ModelState, given: Any) -> str:
    """Return the name of the class or union that a user gave as a value or as text."""
    definition = state.definition
    return class_names.among(state.session, definition, targets(state), given, definition.relation.targets.noun)
