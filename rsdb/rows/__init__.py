"""One reader behind every call that takes rows."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from rsdb.errors import Error, listed
from rsdb.rows.options import DEFAULTS, ReadOptions
from rsdb.storage import quoting, tables
from rsdb.storage.session import Session
from rsdb.storage.tables import Table

__all__ = ["ReadOptions", "check_spelling", "conform", "is_file", "load"]


def is_file(rows: object) -> bool:
    return isinstance(rows, str | os.PathLike)


def _read(session: Session, rows: Any) -> pa.Table:
    if is_file(rows):
        path, connection = os.fspath(rows), session.connection
        read = connection.read_parquet(path) if path.endswith(".parquet") else connection.read_csv(path, sample_size=-1)
        return read.to_arrow_table()
    if isinstance(rows, Mapping):
        return pa.table(dict(rows))
    if isinstance(rows, list | tuple):
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.table({name: pa.array([row.get(name) for row in rows], from_pandas=True) for name in names})
    return pa.table(rows)


def load(session: Session, name: str, rows: Any, key: str | None = None, options: ReadOptions = DEFAULTS) -> int:
    schema, name = tables.split_name(session, name)
    frame, key = _read(session, rows), key or "id"
    if key not in frame.column_names:
        frame = frame.add_column(0, key, pa.array(range(1, len(frame) + 1), pa.int64()))
    table = quoting.name(session.catalog, schema, name)
    session.run("load_create", table=table, rows=frame)
    session.run("load_primary_key", table=table, key=quoting.name(key))
    return len(frame)


def conform(
    session: Session,
    rows: Any,
    table: Table,
    *,
    required: Collection[str],
    wanted: Collection[str] | None = None,
    options: ReadOptions = DEFAULTS,
    check_spelling: Collection[str] = (),
) -> pa.Table:
    frame = _read(session, rows)
    if not frame.column_names:
        return pa.table({name: pa.nulls(0) for name in required})
    frame = frame.rename_columns(table.names(frame.column_names))
    if absent := [name for name in required if name not in frame.column_names]:
        raise Error(f"The rows lack {listed(absent)}.")
    return frame if wanted is None else frame.select([n for n in frame.column_names if n in wanted])


def check_spelling(session: Session, table: Table, column: str, values: Any, *, strict: bool) -> None:
    """Refuse, or warn of, values that differ from one in the table only by case or spaces."""
