"""Creates a table from rows."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from rsdb.db import arrow, sql_text, tables
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql
from rsdb.db.tables import Column, Table
from rsdb.errors import Error
from rsdb.io import fitting, formats
from rsdb.io.options import DEFAULTS, ReadOptions, flag
from rsdb.io.source import Chunk, Source, capitalized, is_file, shown
from rsdb.progress import progress
lazy from rsdb.io.inference import infer_types  # It imports Arrow's kernels.

_NUMBERING = re.compile(r"""nextval\('(?:"(?:[^"]|"")+"\.)?("(?:[^"]|"")+_seq\d*")'\)""")


def load(session: Session, name: str, rows: Any, key: str | None = None, options: ReadOptions = DEFAULTS) -> int:
    """Create a table of the rows inside the caller's transaction, and return their number.

    The rows are read twice, a chunk at a time: all of them decide the types before any is stored.
    """
    schema, name = tables.split_name(session, name)
    if not name:
        raise Error("A table's name cannot be empty.")
    if taken := tables.describe(session, schema, name):
        raise Error(
            f'The database already has a {"view" if taken.is_view else "table"} "{taken.name}".\n'
            "Add rows to it with insert or upsert, load under another name, or drop it first."
        )
    with formats.opened(session, rows, options) as source, progress(f"Loading {name}"):
        if is_file(rows):
            source = replace(source, chunks=partial(_read_ahead, source.chunks))
        types = infer_types(session, source)
        if "" in types:
            raise Error(f"A column of {source.name} has no name. Name it or remove it.")
        given = tuple(Column(*column) for column in types.items())
        table = Table(session.catalog, schema, name, False, given)
        found = table.find(key or "id")
        key = found.name if found else key or "id"
        columns = given if found else (Column(key, "BIGINT"), *given)
        declarations = sql_text.joined(t"{column.name:name} {Sql(column.type)}" for column in columns)
        session.run(t"CREATE TABLE {table.sql} ({declarations})")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The first reading gave them.
            size = _fill(session, table, key, source)
    if not given or (not size and source.notation.untyped and not source.declared and is_file(rows)):
        raise Error(f"There are no rows in {source.name} to tell the columns' types by.")
    if found:
        _check_unique(session, table, key, source)
    else:
        _number_later_rows(session, table, key, start=size + 1)
    session.run(t"ALTER TABLE {table.sql} ADD PRIMARY KEY ({key:name})")  # Faster once the rows are in.
    return size


def _read_ahead(chunks: Callable[[], Iterator[Chunk]]) -> Iterator[Chunk]:
    """Parse the next chunk on another core while this one is checked or stored."""
    with ThreadPoolExecutor(1) as reader:
        fetch = partial(next, chunks(), None)
        ahead = reader.submit(fetch)
        while chunk := ahead.result():
            ahead = reader.submit(fetch)
            yield chunk


def _fill(session: Session, table: Table, key: str, source: Source) -> int:
    size = 0
    for chunk in source.chunks():
        if not (chunk.size and chunk.columns):
            continue
        matched = {name: table.column(name) for name in chunk.columns}
        fitted = fitting.fit_chunk(chunk, matched, None, source.notation)
        if table.find(key) is None:
            fitted = fitted.append_column(key, arrow.from_numpy(np.arange(chunk.size) + size + 1))
        elif key not in matched or fitted[key].null_count:
            row = fitted[key].to_pylist().index(None) if key in matched else 0
            raise Error(f'{capitalized(chunk.locate(row))} has no value for the key "{key}".\n{_other_key()}')
        session.run(t"INSERT INTO {table.sql} BY NAME FROM {fitted}")
        size += chunk.size
    return size


def _check_unique(session: Session, table: Table, key: str, source: Source) -> None:
    """Refuse a repeated key now, because DuckDB would notice it only at the commit."""
    repeated = t"SELECT {key:name}::VARCHAR, count(*) FROM {table.sql} GROUP BY {key:name} HAVING count(*) > 1"
    for value, times in session.rows(t"{repeated} ORDER BY {key:name} ASC LIMIT 1"):
        raise Error(
            f"There are {times:,} rows with {key} {shown(value)} in {source.name}, "
            f'so "{key}" cannot be the key.\n{_other_key()}'
        )


def _other_key() -> str:
    return f"Correct the rows, or name another key. A new name, as in {flag('key', 'row_id')}, numbers them."


def _number_later_rows(session: Session, table: Table, key: str, start: int) -> None:
    # A sequence outlives its table, and follows it through a rename, so the obvious name may be taken.
    taken = {row[0] for row in session.rows("load/sequences", catalog=table.catalog, schema=table.schema)}
    names = (f"{table.name}_{key}_seq{number or ''}" for number in count())
    name = next(name for name in names if name.lower() not in taken)
    session.run(
        "load/numbering",
        table=table.sql,
        key=sql_text.name(key),
        sequence=sql_text.name(table.catalog, table.schema, name),
        # With no catalog in it, the default holds when the file is renamed, attached or imported.
        reference=str(sql_text.name(table.schema, name) if table.schema != "main" else sql_text.name(name)),
        start=start,
    )


def number_past_keys(session: Session, table: Table, rows: pa.Table) -> None:
    """Before an insert, advance the sequence that `load` made past the rows' keys, or else past the table's keys."""
    key = table.primary_key and table.column(table.primary_key)
    if not key or key.type != "BIGINT" or not (found := _NUMBERING.fullmatch(key.default or "")):
        return
    session.run(
        "load/number_past",
        sequence=sql_text.name(table.catalog, table.schema) + "." + found[1].replace("''", "'"),
        key=sql_text.name(key.name),
        rows=rows.select([key.name]) if key.name in rows.column_names else table.sql,
    )
