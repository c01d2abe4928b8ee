"""Reads rows for a table that already exists."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.io import columns, fitting, formats, spelling
from rsdb.io.options import DEFAULTS, ReadOptions
from rsdb.io.source import ArrivedRows, Chunk, is_file


def conform(
    session: Session,
    rows: Any,
    table: Table,
    *,
    required: Collection[str],
    wanted: Collection[str] | None = None,
    options: ReadOptions = DEFAULTS,
    check_spelling: Mapping[str, Collection[str]] | None = None,
) -> pa.Table:
    """Return the rows in order, under the table's names, in forms that DuckDB casts to its types exactly.

    Dates, decimals and the like may come as text. With `wanted`, the table's other columns are ignored,
    and a numeric column with a value that its type cannot hold comes as DOUBLE. `check_spelling` names the
    columns to check against the table's spellings, each with values that the table is known to have.
    """
    parts = [part for _, part in _fitted(session, rows, table, required, wanted, options)]
    if not parts:
        names = [c.name for c in table.columns if wanted is None or c.name in wanted]
        return pa.Table.from_arrays([columns.build([])] * len(names), names)
    return _spelt(session, rows, table, parts, options, check_spelling)


def conform_by_columns(
    session: Session,
    rows: Any,
    table: Table,
    *,
    required: Collection[str],
    options: ReadOptions = DEFAULTS,
    check_spelling: Mapping[str, Collection[str]] | None = None,
) -> list[pa.Table]:
    """Like `conform`, but group the rows by the columns that they name. An omitted column differs from a NULL."""
    groups: dict[frozenset[str], list[pa.Table]] = defaultdict(list)
    for chunk, part in _fitted(session, rows, table, required, None, options):
        if not (chunk.named and any(column.null_count for column in part.columns)):
            groups[frozenset(part.column_names)].append(part)
            continue
        alike = defaultdict(list)
        for row, named in enumerate(chunk.named()):
            alike[tuple(named)].append(row)
        for named, members in alike.items():
            matched = fitting.match_names(map(str, named), table, chunk.locate(members[0]), required)
            names = [column.name for column in matched.values()]
            groups[frozenset(names)].append(arrow.take(part.select(names), np.array(members)))
    return [_spelt(session, rows, table, parts, options, check_spelling) for parts in groups.values()]


def _fitted(
    session: Session,
    rows: Any,
    table: Table,
    required: Collection[str],
    wanted: Collection[str] | None,
    options: ReadOptions,
) -> Iterator[tuple[Chunk, pa.Table]]:
    if isinstance(rows, ArrivedRows):
        spelling.check_markers(session, table, rows.name, rows.markers)
        fitting.match_names(rows.rows.column_names, table, rows.name, required)
        rows = rows.rows
    with formats.opened(session, rows, options, table, list(wanted or ())) as source:
        for chunk in source.chunks():
            if chunk.size or chunk.columns:
                matched = fitting.match_names(chunk.columns, table, source.name, required, wanted)
                if not matched:
                    raise Error(f'The columns of {source.name} are none of those needed from "{table.name}".')
                markers = spelling.guessed_markers(chunk, matched, source.notation)
                spelling.check_markers(session, table, source.name, markers)
                yield chunk, fitting.fit_chunk(chunk, matched, table, source.notation, loose=bool(wanted))


def _spelt(
    session: Session,
    rows: Any,
    table: Table,
    parts: list[pa.Table],
    options: ReadOptions,
    known: Mapping[str, Collection[str]] | None,
) -> pa.Table:
    """Join the parts into one table, and check its spellings."""
    result = fitting.concatenated(parts)
    if known and not options.allow_similar:
        spelling.check_spelling(session, table, result, known, strict=is_file(rows) or isinstance(rows, ArrivedRows))
    return result
