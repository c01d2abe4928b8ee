"""Catches a value that is spelt a little differently from one that the table has."""

from collections.abc import Iterable

import pyarrow as pa

from rsdb.errors import Error
from rsdb.rows.options import flag
from rsdb.rows.source import note, shown
from rsdb.storage import arrow, quoting
from rsdb.storage.session import Session
from rsdb.storage.tables import Table

_FEW = 8  # So many values are cheaper to look up one by one, since each search stops at its first hit.


def has_value(session: Session, table: Table, column: str, value: str) -> bool:
    return bool(session.rows("rows/has_value", table=table.sql, column=quoting.name(column), value=value))


def check_spelling(
    session: Session,
    table: Table,
    column: str,
    values: Iterable[str | None] | pa.Array | pa.ChunkedArray,
    *,
    strict: bool,
) -> None:
    """Refuse (if `strict`) or warn of a new value that differs from an old one only by case or spaces."""
    if not table.column(column).type.startswith("VARCHAR"):
        return
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = (values.unique() if len(values) > 1000 else values).to_pylist()
    texts = [value for value in dict.fromkeys(values) if isinstance(value, str)]
    if len(texts) <= _FEW:
        texts = [text for text in texts if not has_value(session, table, column, text)]
    if not texts:
        return
    given = arrow.table(value=arrow.from_texts(texts))
    for new, old in session.rows("rows/similar", table=table.sql, column=quoting.name(column), given=given):
        found = f'Column "{column}" of table "{table.name}" has {shown(old)}, and the rows have {shown(new)}.'
        accept = flag("allow_similar", True)
        if strict:
            raise Error(f"{found}\nCorrect the spelling, or give {accept} if they are different values.")
        note(f"{found} They count as different values.")
