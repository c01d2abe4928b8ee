"""Which class or union a user means."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, time, timedelta
from typing import Any

import numpy as np

from rsdb.arguments import mapping
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, literal, name
from rsdb.errors import Error, listed
from rsdb.relations import Attribute
from rsdb.settings import types, values
from rsdb.settings.create import instance
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState


def targets(state: ModelState) -> list[str]:
    """The model's classes, or under dominance its unions, in order."""
    classes = Classes(state.definition, state.totals.classes)
    return [target.name for target in state.definition.relation.targets.of(classes.present)]


def target(state: ModelState, given: Any) -> str:
    return _among(state.session, state.definition, targets(state), given)


def with_class_thresholds(state: ModelState, definition: Definition, given: Mapping[Any, Thresholds]) -> Definition:
    """The definition with thresholds for single classes. With no labelled row yet, any name is taken."""
    if not mapping(given, "class_thresholds", "{cls: rsdb.Thresholds(...)}"):
        return replace(definition, class_thresholds={})
    decision = values.text(definition.decision)
    texts = [text for (text,) in state.session.rows("state/list_classes", source=state.source, decision=decision)]
    if definition.decision.type == "BOOLEAN":
        texts = ["false", "true"]
    if definition.relation.targets.is_ordered:
        texts = [sign + text for sign in ("<=", ">=") for text in texts]
    named = {}
    for cls, own in given.items():
        text = (
            _among(state.session, definition, texts, cls) if texts else _text(state.session, definition.decision, cls)
        )
        named[text] = instance(own, Thresholds, f"class_thresholds[{cls!r}]")
    return replace(definition, class_thresholds=named)


def _among(session: Session, definition: Definition, names: list[str], given: Any) -> str:
    text = _text(session, definition.decision, given)
    if text in names:
        return text
    for each in names:
        if definition.sense(each) == definition.sense(text):
            return each
    if isinstance(given, timedelta) and definition.decision.type == "INTERVAL":  # 36 hours are a day and a half too.
        for each, value in session.rows("state/class_intervals", texts=names):
            if value == given:
                return each
    kind = "union" if definition.relation.targets.is_ordered else "class"
    raise Error(f'Model "{definition.name}" has no {kind} "{text}". Choose among {listed(names)}.')


def _text(session: Session, decision: Attribute, given: Any) -> str:
    is_time = isinstance(given, date | time | timedelta) and types.is_temporal(decision.type)
    if isinstance(given, bytes) and decision.type == "BLOB":
        value = f"from_hex({literal(given.hex())})"
    elif is_time or (isinstance(given, float) and decision.type == "FLOAT"):
        value = f"TRY_CAST({literal(str(given).replace(',', ''))} AS {decision.type})"
    else:
        return str(given).lower() if isinstance(given, bool | np.bool_) else str(given)
    row = Sql(f"(SELECT {value} AS {name(decision.name)})")
    ((spelt,),) = session.rows("tables/select", columns=values.text(decision), source=row)  # As DuckDB spells it.
    return str(given) if spelt is None else spelt
