"""The only way in which names and values get into SQL.

A query is a t-string, or the name of a file in `sql/steps` with a keyword for each of its `$parts`:

    render(t"SELECT {column:name} FROM {table} WHERE class = {text}")
    render("views/summary", counts=counts, targets=targets)

A value becomes a constant, unless it is `Sql` or a t-string. With `:name`, it becomes a quoted identifier.
"""

import re
import string
from collections.abc import Callable, Iterable
from functools import cache
from string.templatelib import Template

import numpy as np
import pyarrow as pa

from rsdb.resources import ROOT

type Query = Template | str


class Sql(str):
    """Text that is SQL already. Any other string is rendered as a constant."""

    __slots__ = ()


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


def literal(value: object) -> Sql:
    """Spell None, a boolean, a number, a string, bytes, or a list of those, as a constant."""
    if isinstance(value, Sql):
        return value
    if value is None:
        return Sql("NULL")
    if isinstance(value, str):
        return Sql("'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'")
    if isinstance(value, bool | int | np.integer):
        return Sql(str(value))
    if isinstance(value, float):
        return Sql(f"'{float(value)!r}'::DOUBLE")  # A bare 0.1 would be a DECIMAL.
    if isinstance(value, bytes):
        return Sql(f"from_hex('{value.hex()}')")
    if isinstance(value, list | tuple):
        return Sql(f"[{joined(map(literal, value))}]")
    where = " outside a session" if isinstance(value, pa.Table) else ""
    raise TypeError(f"{type(value).__name__} has no SQL literal{where}")


def joined(parts: Iterable[str | Template], separator: str = ", ") -> Sql:
    """Join pieces of SQL, each of which is text or a t-string."""
    return Sql(separator.join([render(part) if isinstance(part, Template) else part for part in parts]))


@cache
def _read_step(step: str) -> string.Template:
    text = (ROOT / "sql" / "steps" / f"{step}.sql").read_text(encoding="utf-8")
    return string.Template(re.sub(r"(?m)^\s*--.*\n", "", text).strip())
