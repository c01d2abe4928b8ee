"""The only ways in which names and values get into SQL."""

from collections.abc import Iterable

import numpy as np


class Sql(str):
    """Text that is SQL already. Any other string is rendered as a literal."""

    __slots__ = ()


def name(*parts: str) -> Sql:
    """A quoted, possibly qualified identifier."""
    return Sql(".".join('"' + part.replace('"', '""') + '"' for part in parts))


def literal(value: object) -> Sql:
    """None, a boolean, a number, a string, or a list of those, as a constant."""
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
    if isinstance(value, list | tuple):
        return Sql(f"[{joined(map(literal, value))}]")
    raise TypeError(f"{type(value).__name__} has no SQL literal")


def joined(parts: Iterable[str], separator: str = ", ") -> Sql:
    """Pieces of SQL as one."""
    return Sql(separator.join(parts))
