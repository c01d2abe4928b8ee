"""Fits what a model measures once and then freezes: each numeric column's extremes and bins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from rsdb.arguments import exact
from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, joined, literal, name, render
from rsdb.errors import Error, listed
from rsdb.relations import Attribute
from rsdb.settings import types, values
from rsdb.settings.definition import Definition
from rsdb.settings.points import Space


def exact_ranges(
    session: Session, columns: Sequence[Attribute], ranges: Mapping[str, Any]
) -> frozendict[str, list[str]]:
    """Check the user's ranges, and return them in the units in which their columns are read."""
    numeric = {column.name: column for column in columns if not column.nominal}
    result = {}
    for column, ends in ranges.items():
        if column not in numeric:
            raise Error(f'"{column}" has a range, but is no numeric attribute. Those are {listed(numeric)}.')
        if not isinstance(ends, tuple | list) or len(ends) != 2:
            raise Error(f'The range of "{column}" is {ends!r}. Give its low end and its high end.')
        low, high = (_number(session, numeric[column], end) for end in ends)
        if low > high:
            raise Error(f'The range of "{column}" runs from {ends[0]} down to {ends[1]}. Give the low end first.')
        result[column] = [str(low), str(high)]
    return frozendict(result)


def measure(session: Session, table: Sql, definition: Definition, only_unmeasured: bool = False) -> Definition:
    """Fit the scale to the table's rows."""
    numeric = [c for c in definition.columns if not c.nominal and (c.low is None or not only_unmeasured)]
    if not numeric:
        return definition
    rows, ends = _extremes(session, table, numeric)
    unscaled = [column.name for column in numeric if column.name not in definition.ranges]
    if rows == 0 and unscaled and definition.relation.measures_distance and definition.scale == "minmax":
        raise Error(
            f'Table "{definition.table}" is empty, so {listed(unscaled)} cannot be scaled.\n'
            'Load some rows first, or give ranges= (--ranges), or scale="none".'
        )
    fitted = {}
    for column in numeric:
        low, high = ends[column.name]
        largest = 0.0 if low is None else max(abs(float(low)), abs(float(high)))
        if largest == math.inf:  # Reading the rows will name the one at fault.
            low = high = None
        elif largest > 1e300:
            raise Error(f'Column "{column.name}" reaches {largest}, too large to subtract. Scale it down.')
        low, high = definition.ranges.get(column.name, (low, high))
        long = types.double_limit(column.type) <= largest < math.inf
        fitted[column.name] = replace(column, low=low, high=high, long=long)
    return with_columns(definition, fitted)


def widened(session: Session, table: Sql | pa.Table, definition: Definition) -> Definition:
    """Mark the columns that must compare exactly and have outgrown doubles. The scale stays as it is."""
    space = definition.space
    at_risk = {space.attributes[owner].name for owner in space.owner[space.exact_below < math.inf]}
    if isinstance(table, pa.Table):
        at_risk &= set(table.column_names)
    columns = [column for column in definition.columns if column.name in at_risk]
    if not columns:
        return definition
    aggregates = joined(t"max(abs({values.exact(column)}::DOUBLE))" for column in columns)
    typed = joined(t"{column.name:name}::{Sql(column.type)} AS {column.name:name}" for column in columns)
    largest = session.rows(t"SELECT {aggregates} FROM (SELECT {typed} FROM {table})")[0]
    outgrown = (c for c, size in zip(columns, largest, strict=True) if (size or 0) >= types.double_limit(c.type))
    return with_columns(definition, {column.name: replace(column, long=True) for column in outgrown})


def cut(session: Session, table: Sql, definition: Definition) -> Definition:
    """Fit equal-frequency bins, if the relation has any."""
    bins = definition.relation.bin_count
    numeric = [column for column in definition.columns if not column.nominal]
    if not (bins and numeric):
        return with_columns(definition, {column.name: replace(column, cuts=None) for column in numeric})
    shares = literal([step / bins - 1e-12 for step in range(1, bins + 1)])  # Rounding must not add a row.
    aggregates = (render(t"quantile_disc({values.double(column)}, {shares})") for column in numeric)
    rows, *quantiles = tables.aggregate(session, table, aggregates)
    if rows == 0:
        raise Error(f'Table "{definition.table}" is empty, so it cannot be cut into bins. Load some rows first.')
    fitted = {
        column.name: replace(column, cuts=tuple(sorted(set((ends or [])[:-1]))))
        for column, ends in zip(numeric, quantiles, strict=True)
    }
    return with_columns(definition, fitted)


def count_missing(space: Space, points: np.ndarray) -> np.ndarray:
    """Return the number of attributes that each point lacks."""
    is_present = np.isfinite(points)
    if space.width > len(space.attributes):  # A long number has several coordinates.
        is_present = is_present[:, np.diff(space.owner, prepend=-1) > 0]
    return np.zeros(len(points), int) if is_present.all() else len(space.attributes) - is_present.sum(axis=1)


def with_columns(definition: Definition, changed: Mapping[str, Attribute]) -> Definition:
    columns = tuple(changed.get(column.name, column) for column in definition.columns)
    return definition if columns == definition.columns else replace(definition, columns=columns)


def _extremes(
    session: Session, table: Sql, columns: Sequence[Attribute], has_nan: bool = False
) -> tuple[int, dict[str, tuple[Any, Any]]]:
    """Return the number of rows, and each column's least and greatest value as text.

    Skipping NaN doubles the time, so only the columns that turn out to hold one are read that way.
    """
    read = [name(c.name) if c.is_plain_double and not has_nan else values.exact(c) for c in columns]
    aggregates = (render(each) for sql in read for each in (t"min({sql})::VARCHAR", t"max({sql})::VARCHAR"))
    rows, *found = tables.aggregate(session, table, aggregates)
    ends = dict(zip((column.name for column in columns), zip(found[::2], found[1::2], strict=True), strict=True))
    with_nan = [column for column in columns if "nan" in (ends[column.name][1] or "")]  # It sorts last.
    return rows, ends | (_extremes(session, table, with_nan, has_nan=True)[1] if with_nan else {})


def _number(session: Session, column: Attribute, end: Any) -> Fraction:
    if types.is_temporal(column.type):
        row = t"SELECT {str(end)}::{Sql(column.type)} AS {column.name:name}"
        ((end,),) = session.rows(t"SELECT {values.exact(column)} FROM ({row})")
    return exact(end, f'An end of the range of "{column.name}"')
