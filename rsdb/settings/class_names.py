"""Finds the class or union that a user means by a value or a text."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from typing import Any

import numpy as np

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql
from rsdb.errors import Error, listed
from rsdb.relations import Attribute
from rsdb.settings import types, values
from rsdb.settings.definition import Definition

_MOST_LISTED = 2_000  # A model refuses far fewer classes than this.


def in_table(session: Session, table: Sql, definition: Definition) -> list[str]:
    """Return the classes of the table's rows, including the rows outside the window."""
    if definition.decision.type == "BOOLEAN":
        return ["false", "true"]
    text = values.text(definition.decision)
    rows = session.rows(
        t'SELECT DISTINCT {text} COLLATE "binary" FROM {table} WHERE {text} IS NOT NULL '
        t"ORDER BY 1 ASC LIMIT {_MOST_LISTED}"
    )
    return [each for (each,) in rows]


def among(session: Session, definition: Definition, names: Sequence[str], given: Any, noun: str) -> str:
    """Return the name that `given` stands for, or raise an error that lists the names."""
    text = spelled(session, definition.decision, given)
    if text in names:
        return text
    for each in names:
        if definition.canonical(each) == definition.canonical(text):
            return each
    if isinstance(given, timedelta) and definition.decision.type == "INTERVAL":  # 36 hours are a day and a half too.
        for each, value in session.rows(
            t"SELECT text, TRY_CAST(text AS INTERVAL) FROM unnest({list(names)}::VARCHAR[]) AS classes (text)"
        ):
            if value == given:
                return each
    raise Error(f'Model "{definition.name}" has no {noun} "{text}". Choose among {listed(names)}.')


def spelled(session: Session, decision: Attribute, given: Any) -> str:
    """Return a Python value as the text that DuckDB would make of it in the decision column."""
    is_time = isinstance(given, date | time | timedelta) and types.is_temporal(decision.type)
    if isinstance(given, bytes) and decision.type == "BLOB":
        value = t"{given}"
    elif is_time or (isinstance(given, float) and decision.type == "FLOAT"):
        value = t"TRY_CAST({str(given).replace(',', '')} AS {Sql(decision.type)})"
    else:
        return str(given).lower() if isinstance(given, bool | np.bool_) else str(given)
    ((text,),) = session.rows(t"SELECT {values.text(decision)} FROM (SELECT {value} AS {decision.name:name})")
    return str(given) if text is None else text
