"""NumPy arrays to Arrow and back, by their buffers.

`pa.array` and `to_numpy` import pandas where it is installed, which would double the run time of a
small command. Nothing here does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, "bhiqBHIQfd")}
TYPES = {
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.large_string(),
    "BOOLEAN": pa.bool_(),
}
"""The DuckDB types of which `from_rows` can make a column."""


class Stream:
    """An Arrow table as a bare stream. Given the table itself, DuckDB would import pyarrow.dataset and pandas."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.to_reader(max_chunksize=122_880).__arrow_c_stream__(requested_schema)


def from_numpy(values: np.ndarray, missing: np.ndarray | None = None) -> pa.Array:
    """Return a numeric array as an Arrow array, with nulls where `missing`."""
    values = np.ascontiguousarray(values)
    validity = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(values)])


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def kinds_of(description: Sequence[tuple[Any, ...]]) -> dict[str, pa.DataType] | None:
    """Return the Arrow type of each column of a result, or None if `from_rows` cannot make them all."""
    kinds = {name: TYPES.get(str(kind)) for name, kind, *_ in description}
    return None if any(kind is None for kind in kinds.values()) else kinds


def from_rows(kinds: dict[str, pa.DataType], rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    """Return a few rows of Python values as a table."""
    columns = zip(*rows, strict=True) if rows else [()] * len(kinds)
    return pa.Table.from_arrays(list(map(_from_values, columns, kinds.values(), strict=True)), names=list(kinds))


def _from_values(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if (nulls := values.count(None)) == len(values):
        return pa.nulls(nulls, kind)
    validity = _bits([value is not None for value in values]) if nulls else None
    if pa.types.is_large_string(kind):
        data = from_texts([value or "" for value in values]).buffers()[1:]
    elif pa.types.is_boolean(kind):
        data = [_bits([bool(value) for value in values])]
    else:
        data = [pa.py_buffer(np.array([0 if value is None else value for value in values], _DTYPES[kind.id]))]
    return pa.Array.from_buffers(kind, len(values), [validity, *data])


def _bits(flags: list[bool]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_matrix(matrix: np.ndarray) -> pa.Array:
    """Return each row of a matrix as one blob."""
    matrix = np.ascontiguousarray(matrix)
    offsets = np.arange(len(matrix) + 1, dtype=np.int64) * (matrix.shape[1] * matrix.itemsize)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(matrix.reshape(-1))]
    return pa.Array.from_buffers(pa.large_binary(), len(matrix), buffers)


def table(**columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    arrays = [from_numpy(c) if isinstance(c, np.ndarray) else c for c in columns.values()]
    return pa.Table.from_arrays(arrays, names=list(columns))


def to_numpy(column: pa.Array | pa.ChunkedArray, null: float = 0, out: np.ndarray | None = None) -> np.ndarray:
    """Return an integer or floating-point column as an array, with `null` in place of nulls."""
    dtype, parts = _DTYPES[column.type.id], []
    if column.null_count == len(column) and out is None:
        return np.full(len(column), null, dtype)
    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        if len(chunk) == 0:
            continue
        validity, data = chunk.buffers()
        rows = slice(chunk.offset, chunk.offset + len(chunk))
        values = np.frombuffer(data, dtype, rows.stop)[rows]
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
            values = np.where(valid, values, dtype.type(null))
        parts.append(values)
    return parts[0] if len(parts) == 1 and out is None else np.concatenate([np.empty(0, dtype), *parts], out=out)


def blob_parts(chunk: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the bytes of an array of blobs."""
    if pa.types.is_binary_view(chunk.type):  # As a connection gives them from arrow_output_version 1.4 on.
        chunk = chunk.cast(pa.large_binary())
    _, offsets, data = chunk.buffers()
    dtype = np.int64 if pa.types.is_large_binary(chunk.type) else np.int32
    count = chunk.offset + len(chunk) + 1
    return np.frombuffer(offsets, dtype, count)[chunk.offset :], np.frombuffer(data, np.uint8)


def take(values: pa.Table | pa.Array | pa.ChunkedArray, rows: np.ndarray) -> pa.Table | pa.ChunkedArray:
    """Return the given rows, in the given order."""
    if len(rows) == 0 or (np.diff(rows) == 1).all():  # Spares the import of pyarrow.compute.
        return values.slice(int(rows[0]) if len(rows) else 0, len(rows))
    return values.take(from_numpy(rows))
