"""The only way in which names and values get into SQL.

A query is a t-string, or the name of a file in `sql/steps` with a keyword for each of its `$parts`:

    render(t"SELECT {column:name} FROM {table} WHERE class = {text}")
    render("views/summary", counts=counts, targets=targets)

A value becomes a constant, unless it is `Sql` or a t-string. With `:name`, it becomes a quoted identifier.
"""

import math
import re
import string
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from numbers import Integral
from string.templatelib import Template
from typing import NamedTuple

lazy import pyarrow as pa

from rsdb.resources import ROOT

type Query = Template | str

_MOST_CELLS_AS_TEXT = 160  # So few constants are quicker to plan than a scan of an Arrow table.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Sql(str):
    """Text that is SQL already. Any other string is rendered as a constant."""

    __slots__ = ()


class Parameter(NamedTuple):
    """A constant of an INSERT that runs often. The session prepares such a statement, so that it is planned once."""

    text: str
    type: str

    @property
    def constant(self) -> Sql:
        """It has exactly its type, or else DuckDB would plan the statement again."""
        return Sql(self.text if self.type == "DOUBLE" and self.text != "NULL" else f"({self.text})::{self.type}")


def render(query: Query, /, **parts: object) -> Sql:
    """Return a query or a fragment as text. One that holds an Arrow table must go to the session instead."""
    return render_with(literal, query, parts)


def render_with(constant: Callable[[object], str], query: Query, parts: dict[str, object]) -> Sql:
    """Like `render`, with a function that spells each value. The session uses it to bind Arrow tables."""

    def text(value: object, form: str = "") -> str:
        if form == "name":
            return name(str(value))
        if form:
            raise ValueError(f"SQL has no format {form!r}")
        return render_with(constant, value, {}) if isinstance(value, Template) else constant(value)

    if isinstance(query, str):
        return Sql(_read_step(query).substitute({key: text(part) for key, part in parts.items()}))
    return Sql("".join([item if isinstance(item, str) else text(item.value, item.format_spec) for item in query]))


def name(*parts: str) -> Sql:
    """Quote an identifier, which may be qualified."""
    return Sql(".".join('"' + part.replace('"', '""') + '"' for part in parts))


@lru_cache(4096)
def folded(name: str) -> str:
    """Return an identifier as DuckDB compares it, which ignores the case of ASCII letters only."""
    return name.translate(_ASCII_LOWER)


def literal(value: object) -> Sql:
    """Spell None, a boolean, a number, a string, bytes, or a list of those, as a constant."""
    if isinstance(value, Sql):
        return value
    if value is None:
        return Sql("NULL")
    if isinstance(value, str):
        return Sql("'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'")
    if isinstance(value, int | Integral):
        return Sql(str(value))
    if isinstance(value, float):
        return Sql(f"'{float(value)!r}'::DOUBLE")  # A bare 0.1 would be a DECIMAL.
    if isinstance(value, bytes):
        return Sql(f"from_hex('{value.hex()}')")
    if isinstance(value, list | tuple):
        return Sql(f"[{joined(map(literal, value))}]")
    where = " outside a session" if isinstance(value, pa.Table) else ""
    raise TypeError(f"{type(value).__name__} has no SQL literal{where}")


def cells_of(table: pa.Table) -> list[list[str]] | None:
    """Spell a small table's values, row by row. Return None if it is empty or large, or has other types."""
    if not 0 < len(table) * table.num_columns <= _MOST_CELLS_AS_TEXT:
        return None
    if not all(kind in _type_names() for kind in table.schema.types):
        return None
    return [list(map(_cell, row)) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def values_of(table: pa.Table) -> Sql | None:
    """Spell a small table as a subquery with the same names and types, if `cells_of` can."""
    if not (rows := cells_of(table)):
        return None
    kinds, names = [_type_names()[kind] for kind in table.schema.types], list(map(name, table.column_names))
    if len(rows) == 1:
        cells = zip(map(Parameter, rows[0], kinds, strict=True), names, strict=True)
        return Sql(f"(SELECT {joined(f'{cell.constant} AS {column}' for cell, column in cells)})")
    columns = joined(
        f"#{at + 1}::{kind} AS {column}" for at, (kind, column) in enumerate(zip(kinds, names, strict=True))
    )
    return Sql(f"(SELECT {columns} FROM (VALUES {joined(f'({joined(row)})' for row in rows)}))")


def one_row(table: pa.Table) -> Template | None:
    """Return a query that gives a table's only row as parameters, if it has one row that `cells_of` can spell."""
    if len(table) != 1 or not (rows := cells_of(table)):
        return None
    kinds = (_type_names()[kind] for kind in table.schema.types)
    cells = (None if kind == '"NULL"' else Parameter(text, kind) for text, kind in zip(rows[0], kinds, strict=True))
    return (
        t"SELECT {chained(t'{cell} AS {column:name}' for cell, column in zip(cells, table.column_names, strict=True))}"
    )


@cache
def _type_names() -> dict[pa.DataType, str]:
    return {
        pa.null(): '"NULL"',
        pa.bool_(): "BOOLEAN",
        pa.int8(): "TINYINT",
        pa.int16(): "SMALLINT",
        pa.int32(): "INTEGER",
        pa.int64(): "BIGINT",
        pa.float32(): "FLOAT",
        pa.float64(): "DOUBLE",
        pa.string(): "VARCHAR",
        pa.large_string(): "VARCHAR",
        pa.large_binary(): "BLOB",
    }


def _cell(value: object) -> str:
    """With an exponent, a number is read as a double, and needs no cast."""
    return f"{value:.17e}" if isinstance(value, float) and math.isfinite(value) else literal(value)


def joined(parts: Iterable[str | Template], separator: str = ", ") -> Sql:
    """Join pieces of SQL, each of which is text or a t-string."""
    return Sql(separator.join([render(part) if isinstance(part, Template) else part for part in parts]))


def chained(parts: Iterable[Template]) -> Template:
    """Join t-strings with commas. Unlike `joined`, it leaves their parameters and Arrow tables to the session."""
    return Template(*[item for part in parts for item in (", ", *part)][1:])


@cache
def _read_step(step: str) -> string.Template:
    text = (ROOT / "sql" / "steps" / f"{step}.sql").read_text(encoding="utf-8")
    return string.Template(re.sub(r"(?m)^\s*--.*\n", "", text).strip())
