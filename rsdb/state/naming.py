"""Which class or union a user means."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from rsdb.definition import types, values
from rsdb.definition.definition import Definition
from rsdb.definition.fitting import instance
from rsdb.errors import Error, listed
from rsdb.state.classes import Classes
from rsdb.state.store import Store
from rsdb.thresholds import Thresholds


def targets(store: Store) -> list[str]:
    """The model's classes, or under dominance its unions, in order."""
    classes = Classes(store.definition, store.totals.classes)
    return [target.name for target in store.definition.relation.targets(classes.present)]


def target(store: Store, given: Any) -> str:
    return _among(store.definition, targets(store), given)


def with_class_thresholds(store: Store, definition: Definition, given: Mapping[Any, Thresholds]) -> Definition:
    """The definition with thresholds for single classes. With no labelled row yet, any name is taken."""
    if not given:
        return replace(definition, class_thresholds={})
    decision = values.text(definition.decision)
    texts = [text for (text,) in store.session.rows("state/list_classes", source=store.source, decision=decision)]
    if definition.decision.type == "BOOLEAN":
        texts = ["false", "true"]
    if definition.relation.cones == 2:
        texts = [sign + text for sign in ("<=", ">=") for text in texts]
    named = {
        _among(definition, texts, cls) if texts else _text(cls): instance(own, Thresholds, f"class_thresholds[{cls!r}]")
        for cls, own in given.items()
    }
    return replace(definition, class_thresholds=named)


def _among(definition: Definition, names: list[str], given: Any) -> str:
    text = _text(given)
    if text in names:
        return text
    if types.is_numeric(definition.decision.type):  # 1 is also the class "1.0".
        for name in names:
            with suppress(ValueError):
                if _as_number(name) == _as_number(text):
                    return name
    kind = "union" if definition.relation.cones == 2 else "class"
    raise Error(f'Model "{definition.name}" has no {kind} "{text}". Choose among {listed(names)}.')


def _text(given: Any) -> str:
    return str(given).lower() if isinstance(given, bool | np.bool_) else str(given)


def _as_number(text: str) -> tuple[str, Fraction]:
    number = text.lstrip("<>=")
    return text.removesuffix(number), Fraction(number)
