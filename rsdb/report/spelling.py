"""Spells a model's settings for people."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

_ALWAYS_SHOWN = ("radius", "alpha", "beta")


def as_call(setting: Any, spell: Callable[[object], str] = repr) -> str:
    """Return a relation, thresholds or a window as a user would write it, with most defaults left out."""
    given = []
    for field in fields(setting):
        value = getattr(setting, field.name)
        if field.repr and (field.name in _ALWAYS_SHOWN or value not in (field.default, {}, ())):
            given.append(f"{field.name}={spell(value)}")
    return f"{type(setting).__name__}({', '.join(given)})"


def rounded(value: object) -> str:
    """Spell a value like `repr`, but round a float to four digits."""
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
