"""Rows for a table that exists."""

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from rsdb.errors import Error
from rsdb.rows import columns, fitting, formats, spelling
from rsdb.rows.options import DEFAULTS, ReadOptions, flag
from rsdb.rows.source import Chunk, Source, is_file
from rsdb.storage.session import Session
from rsdb.storage.tables import Column, Table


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
    parts = []
    with formats.opened(session, rows, options, table, list(wanted or ())) as source:
        for chunk in source.chunks():
            if chunk.size or chunk.columns:
                matched = fitting.match_names(chunk.columns, table, source.name, required, wanted)
                if not matched:
                    raise Error(f'The columns of {source.name} are none of those needed from "{table.name}".')
                _check_markers(session, table, source, chunk, matched)
                parts.append(fitting.fit_chunk(chunk, matched, table, source.notation, loose=bool(wanted)))
    if not parts:
        names = [c.name for c in table.columns if wanted is None or c.name in wanted]
        return pa.Table.from_arrays([columns.build([])] * len(names), names)
    result = fitting.concatenated(parts)
    if check_spelling and not options.allow_similar:
        spelling.check_spelling(session, table, result, check_spelling, strict=is_file(rows))
    return result


def _check_markers(session: Session, table: Table, source: Source, chunk: Chunk, matched: dict[str, Column]) -> None:
    """Refuse to take "NA" for missing in a column where the table has it as a value."""
    markers = source.notation.markers
    if not markers or source.notation.options.missing is not None:
        return
    for name, column in matched.items():
        if column.type.startswith(("VARCHAR", "ENUM")):
            values = chunk.columns[name]
            texts = values.unique().to_pylist() if isinstance(values, pa.Array) else values
            for marker in sorted(markers.intersection(texts)):
                if spelling.has_value(session, table, column.name, marker):
                    raise Error(
                        f'In {source.name}, "{marker}" may mean missing, but column "{column.name}" of table '
                        f'"{table.name}" has it as a value.\nSay what means missing, as in '
                        f"{flag('missing', sorted(markers - {marker}))}."
                    )
