"""Catches a text that would be misread, given the values that the table has."""

import string
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from rsdb.db import arrow, sql_text
from rsdb.db.session import Session
from rsdb.db.tables import Column, Table
from rsdb.errors import Error, warn
from rsdb.io.notation import MARKERS, Notation
from rsdb.io.options import flag
from rsdb.io.source import Chunk, shown

_ASCII = string.ascii_letters + string.digits
_FULL_WIDTH = "".join(chr(ord(character) + 0xFEE0) for character in _ASCII)  # As East Asian keyboards type them.
_FIRST_ROWS = 2048
_FEW = 8  # So many values are cheaper to look up one by one, since each search stops at its first hit.


def guessed_markers(chunk: Chunk, matched: Mapping[str, Column], notation: Notation) -> list[tuple[str, str]]:
    """Return each text column with the texts in it, such as "NA", that are taken for missing only by default."""
    if not notation.markers or notation.options.missing is not None:
        return []
    found = []
    for name, column in matched.items():
        if column.type.startswith(("VARCHAR", "ENUM")):
            values = chunk.columns[name]
            texts = values.unique().to_pylist() if isinstance(values, pa.Array) else values
            found += [(column.name, marker) for marker in sorted(notation.markers.intersection(texts))]
    return found


def check_markers(session: Session, table: Table, source: str, markers: Iterable[tuple[str, str]]) -> None:
    """Refuse to take "NA" for missing in a column where the table has it as a value."""
    for column, marker in markers:
        if _has_value(session, table, column, marker):
            raise Error(
                f'In {source}, "{marker}" may mean missing, but column "{column}" of table "{table.name}" has it '
                f"as a value.\nSay what means missing, as in {flag('missing', sorted(MARKERS - {marker}))}."
            )


def check_spelling(
    session: Session, table: Table, rows: pa.Table, known: Mapping[str, Collection[str]], *, strict: bool
) -> None:
    """Refuse (if `strict`) or warn of a new value that reads like another, as "Yes." does like "yes".

    `known` names the columns to check, each with values that the table is known to have.
    """
    columns = (c for c in known if c in rows.column_names and table.column(c).type.startswith("VARCHAR"))
    doubtful = {column: texts for column in columns if (texts := _distinct(rows[column]) - {*known[column]})}
    if len(doubtful) > 1:  # One look at the first rows settles the common values of every column.
        names, count = sql_text.joined(map(sql_text.name, doubtful)), min(_FIRST_ROWS, 128 * len(rows))
        first = session.arrow(t"SELECT {names} FROM {table.sql} LIMIT {count}")
        doubtful = {column: texts - _distinct(first[column]) for column, texts in doubtful.items()}
    for column, texts in doubtful.items():
        _check_column(session, table, column, sorted(texts), strict)


def _distinct(values: pa.ChunkedArray) -> set[str]:
    few = values.unique() if len(values) > _FIRST_ROWS else values  # A small write must not import Arrow's kernels.
    return {value for value in set(few.to_pylist()) if isinstance(value, str)}


def _has_value(session: Session, table: Table, column: str, value: str) -> bool:
    return bool(session.rows("rows/has_value", table=table.sql, column=sql_text.name(column), value=value))


def _check_column(session: Session, table: Table, column: str, texts: list[str], strict: bool) -> None:
    if len(texts) <= _FEW:
        texts = [text for text in texts if not _has_value(session, table, column, text)]
    if not texts:
        return
    given = arrow.table(value=arrow.from_texts(texts))
    parts = {"table": table.sql, "column": sql_text.name(column), "full_width": _FULL_WIDTH, "ascii": _ASCII}
    for new, other, is_stored in session.rows("rows/similar", given=given, **parts):
        found = f'The rows have both {shown(other)} and {shown(new)} for column "{column}".'
        if is_stored:
            found = f'Column "{column}" of table "{table.name}" has {shown(other)}, and the rows have {shown(new)}.'
        accept = flag("allow_similar", True)
        if strict:
            raise Error(f"{found}\nCorrect the spelling, or give {accept} if they are different values.")
        warn(f"{found} They count as different values.")
