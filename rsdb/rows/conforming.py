"""Rows for a table that exists."""

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from rsdb.errors import Error
from rsdb.rows import columns, fitting, formats, spelling
from rsdb.rows.options import DEFAULTS, ReadOptions
from rsdb.rows.source import Batch, is_file
from rsdb.storage.session import Session
from rsdb.storage.tables import Table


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
    """The rows in their order, under the table's names, in forms that DuckDB casts to its types exactly.

    Dates, decimals and the like may come as text. With `wanted`, the table's other columns are ignored,
    and a numeric column with a value that its type cannot hold comes as DOUBLE. `check_spelling` names the
    columns to check against the table's spellings, each with values that the table is known to have.
    """
    parts, is_strict = [], is_file(rows) or isinstance(rows, Batch)
    if isinstance(rows, Batch):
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
                parts.append(fitting.fit_chunk(chunk, matched, table, source.notation, loose=bool(wanted)))
    if not parts:
        names = [c.name for c in table.columns if wanted is None or c.name in wanted]
        return pa.Table.from_arrays([columns.build([])] * len(names), names)
    result = fitting.concatenated(parts)
    if check_spelling and not options.allow_similar:
        spelling.check_spelling(session, table, result, check_spelling, strict=is_strict)
    return result
