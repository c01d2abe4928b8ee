"""Rows that a program holds: frames, Arrow tables, relations, dicts and arrays."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from rsdb.db import sql_text
from rsdb.errors import Error
from rsdb.io.notation import Notation
from rsdb.io.options import ReadOptions
from rsdb.io.source import Chunk, Source, Values, capitalized, counted_rows, distinct_names, shown
from rsdb.io.values import plain

_NAME = "the given rows"
_LOST_IN_ARROW = "UHUGEINT|TIME WITH TIME ZONE|BIT|BIGNUM"  # As text, these arrive whole.


def read(rows: Any, options: ReadOptions) -> Source:
    is_matrix = isinstance(rows, np.ndarray) and not rows.dtype.names
    options.refuse_layout(_NAME, *["names"] * is_matrix)
    declared = {}
    if isinstance(rows, duckdb.DuckDBPyRelation):  # Arrow would lose the types UUID, ENUM and HUGEINT.
        declared = dict(zip(rows.columns, map(str, rows.types), strict=True))
        rows = _exported(rows, declared)
    try:
        chunk = chunk_of(rows, _NAME, options.names)
    except pa.ArrowException as error:
        raise Error(f"Cannot take {_NAME}: {error}.\nCast their columns to numbers, text or dates.") from error
    return Source(_NAME, lambda: iter([chunk]), Notation(options), declared)


def _exported(rows: duckdb.DuckDBPyRelation, types: dict[str, str]) -> pa.Table:
    for column in _holding("VARIANT", types):
        raise Error(
            f"Column {column} of {_NAME} holds VARIANT values, which would not arrive as they are.\n"
            "Cast it to JSON, or copy the rows with SQL."
        )
    if lossy := _holding(_LOST_IN_ARROW, types):
        rows = rows.project(f"* REPLACE ({sql_text.joined(f'{column}::VARCHAR AS {column}' for column in lossy)})")
    return rows.to_arrow_table()


def _holding(kinds: str, types: dict[str, str]) -> list[sql_text.Sql]:
    """The columns of such a type, alone or inside a list, a struct or a map."""
    unquoted = {column: re.sub("'[^']*'|\"[^\"]*\"", "", kind) for column, kind in types.items()}
    return [sql_text.name(column) for column, kind in unquoted.items() if re.search(rf"\b({kinds})($|[,)\[])", kind)]


def chunk_of(rows: Any, name: str, names: Sequence[str] | None = None) -> Chunk:
    if isinstance(rows, list | tuple):
        return from_records(rows, name, counted_rows(name))
    if isinstance(rows, Mapping):
        if rows and not any(map(_is_column, rows.values())):
            return chunk_of([rows], name)
        return _from_columns(list(rows), list(rows.values()), name)
    if (pandas := sys.modules.get("pandas")) and isinstance(rows, pandas.DataFrame | pandas.Series):
        if isinstance(rows, pandas.Series):
            return chunk_of([rows.to_dict()], name)
        # A named index is a column, such as the key. An unnamed one only counts the rows.
        levels = [level for level in rows.index.names if level is not None and level not in rows.columns]
        columns = [*map(rows.index.get_level_values, levels), *(column for _, column in rows.items())]
        return _from_columns([*levels, *rows.columns], columns, name)
    if isinstance(rows, np.ndarray) and rows.dtype.names:
        return _from_columns(rows.dtype.names, [rows[field] for field in rows.dtype.names], name)
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and names and len(names) == rows.shape[1]:
        return _from_columns(names, list(rows.T), name)
    if (polars := sys.modules.get("polars")) and isinstance(rows, polars.LazyFrame):
        rows = rows.collect()
    if hasattr(rows, "__arrow_c_stream__"):
        table = rows if isinstance(rows, pa.Table) else pa.RecordBatchReader.from_stream(rows).read_all()
        return _from_columns(table.column_names, table.columns, name)
    if isinstance(rows, Iterable) and not isinstance(rows, np.ndarray | bytes) and not hasattr(rows, "read"):
        return chunk_of(list(rows), name)
    raise Error(
        f"Cannot take rows from a value of type {type(rows).__name__}. Give a data frame, an Arrow table, a "
        "DuckDB relation, a list of dicts, a dict of columns, a file's path, or a matrix with names=[...]."
    )


def from_records(records: Sequence[Any], name: str, locate: Callable[[int], str]) -> Chunk:
    """Dicts, which need not have the same keys."""
    for row, record in enumerate(records):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise Error(
                f"{capitalized(locate(row))} does not name its columns: {shown(record)}.\n"
                'Write each row as in {"id": 1, "class": "a"}.'
            )
    keys = dict.fromkeys(chain.from_iterable(records))
    columns = [[record.get(key) for record in records] for key in keys]
    return Chunk(dict(zip(distinct_names(keys, name), columns, strict=True)), len(records), locate, lambda: records)


def _is_column(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping)


def _from_columns(names: Sequence[object], columns: Sequence[Any], name: str) -> Chunk:
    sizes = [len(column) if _is_column(column) else None for column in columns]
    for column, size in zip(names, sizes, strict=True):
        if size is None or size != sizes[0]:
            found = "is not a list of values" if size is None else f"has {size} values, not {sizes[0]}"
            raise Error(f'Column "{column}" of {name} {found}. Give every column one value for each row.')
    named = dict(zip(distinct_names(names, name), map(as_values, columns), strict=True))
    return Chunk(named, len(columns[0]) if columns else 0, counted_rows(name))


def as_values(column: Any) -> Values:
    """A typed column as one plain Arrow array. Python objects stay, since Arrow would coerce a mixture."""
    if isinstance(column, list | tuple):
        return column
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        if not hasattr(column, "dtype") or (column.dtype.__class__ is np.dtypes.ObjectDType):
            objects = list(column)
            return pa.array(objects, pa.large_string()) if set(map(type, objects)) == {str} else objects
        values_type = column.dtype.categories.dtype if str(column.dtype) == "category" else column.dtype
        if str(values_type).startswith(("interval", "period")):  # Labels, such as the bins of pandas.cut.
            return [None if plain(label) is None else str(label) for label in column]
        try:
            column = column.to_arrow() if hasattr(column, "to_arrow") else pa.array(column, from_pandas=True)
        except pa.ArrowException, TypeError:
            return list(column)
    if pa.types.is_dictionary(column.type):
        kind = _usable(column.type.value_type)
        column = column.cast(pa.dictionary(pa.int64(), kind)).cast(kind)
    if column.type != _usable(column.type):
        column = column.cast(_usable(column.type))
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _usable(kind: pa.DataType) -> pa.DataType:
    """The type in a layout that both Arrow's kernels and DuckDB take."""
    if pa.types.is_string_view(kind) or pa.types.is_decimal256(kind):
        return pa.large_string()
    return pa.float32() if pa.types.is_float16(kind) else kind
