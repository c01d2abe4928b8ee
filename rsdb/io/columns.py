"""Converts a column to a table's type. The module `values` defines the result, and Arrow speeds up plain cases."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from rsdb.db import arrow
from rsdb.io.notation import MOMENT, Misfit, Notation
from rsdb.io.source import Values
from rsdb.io.values import INTEGER_RANGES, SECOND_DIGITS, ZONED, Converter, as_text, converter_for, plain

_UNITS = {0: "s", 3: "ms", 6: "us", 9: "ns"}


class MisfitAt(Exception):
    """The first value of a column that does not fit."""

    def __init__(self, row: int, value: object, misfit: Misfit) -> None:
        self.row, self.value, self.misfit = row, value, misfit


def fit(values: Values, sql_type: str, notation: Notation) -> pa.Array:
    """Return the values in a form that DuckDB casts to the type with no loss."""
    converter = converter_for(sql_type)
    if not isinstance(values, pa.Array):
        return _fit_each(values, converter, notation) if converter else _as_given(values, notation)
    if is_text(values):
        values = without_markers(values, notation.missing_text if converter and converter.is_text else notation.missing)
    if converter is None or (sql_type == "JSON" and not notation.is_json and is_text(values)):
        return values
    if is_text(values) or not notation.options.missing:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if (cast := _cast(values, sql_type, converter, notation)) is not None:
                return cast
    if pa.types.is_temporal(values.type) or values.type == pa.float32():
        values = _printed(values)
    if not is_text(values):
        return _fit_each(values.to_pylist(), converter, notation)
    encoded = values.dictionary_encode()
    try:
        return _fit_each(encoded.dictionary.to_pylist(), converter, notation).take(encoded.indices)
    except MisfitAt as error:
        error.row = int(np.argmax(arrow.to_numpy(encoded.indices, null=-1) == error.row))
        raise


def is_text(values: pa.Array) -> bool:
    return pa.types.is_string(values.type) or pa.types.is_large_string(values.type)


def without_markers(texts: pa.Array, markers: Collection[str]) -> pa.Array:
    if not markers:
        return texts
    return _without(texts, pc.is_in(texts, value_set=arrow.from_texts(list(markers)).cast(texts.type)))


def _without(values: pa.Array, missing: pa.Array) -> pa.Array:
    return pc.if_else(missing, pa.nulls(1, values.type)[0], values) if missing.true_count else values


def _printed(values: pa.Array) -> pa.Array:
    """Times as text keep their nanoseconds, and a float32 becomes the decimal that it prints as."""
    if values.type == pa.float32():
        return values.cast(pa.string()).cast(pa.float64())
    is_span = pa.types.is_interval(values.type) or pa.types.is_duration(values.type)
    return values if is_span else values.cast(pa.string())


def _fit_each(values: Sequence[Any], converter: Converter, notation: Notation) -> pa.Array:
    markers = notation.missing_text if converter.is_text else notation.missing
    marks_numbers = bool(notation.options.missing)
    taken: list[Any] = []
    try:
        for value in map(plain, values):
            marker = as_text(value) if marks_numbers and isinstance(value, int | float) else value
            is_missing = value is None or (isinstance(marker, str) and marker in markers)
            taken.append(None if is_missing else converter.take(value, notation))
        return build(taken, converter.dtype)
    except Misfit as misfit:
        raise MisfitAt(len(taken), value, misfit) from None
    except UnicodeEncodeError as error:
        raise MisfitAt(taken.index(error.object), error.object, Misfit("is not valid text", None)) from None


def build(values: Sequence[Any], dtype: str | None = None) -> pa.Array:
    """Return an array of `dtype`, or of text if there is none. `pa.array` would import pandas."""
    validity = None
    if None in values:
        validity = pa.py_buffer(np.packbits([value is not None for value in values], bitorder="little"))
        values = [(0 if dtype else "") if value is None else value for value in values]
    if dtype is None:
        texts = arrow.from_texts([str(value) if type(value) is int else value for value in values])
        return pa.Array.from_buffers(texts.type, len(values), [validity, *texts.buffers()[1:]])
    data = np.array(values, dtype)
    packed = np.packbits(data, bitorder="little") if dtype == "bool" else data
    return pa.Array.from_buffers(pa.from_numpy_dtype(data.dtype), len(data), [validity, pa.py_buffer(packed)])


def _as_given(values: Sequence[Any], notation: Notation) -> pa.Array:
    given = [None if isinstance(v, str) and v in notation.missing_text else v for v in map(plain, values)]
    try:
        return pa.array(given)
    except (pa.ArrowException, OverflowError) as error:
        row = next(row for row, value in enumerate(given) if value is not None)
        raise MisfitAt(row, given[row], Misfit(f"starts values that share no type ({error})", None)) from None


def _cast(values: pa.Array, sql_type: str, converter: Converter, notation: Notation) -> pa.Array | None:
    """Cast the whole column at once. After None or an Arrow error, the caller converts each value instead."""
    kind = values.type
    if sql_type == "VARCHAR":
        return values if is_text(values) else values.cast(pa.string()) if pa.types.is_integer(kind) else None
    if sql_type == "BOOLEAN":
        return values.cast(pa.bool_()) if is_text(values) or pa.types.is_boolean(kind) else None
    if converter.is_number:
        return _cast_numbers(values, sql_type, notation)
    if is_text(values) and notation.options.date_format:
        return None
    if sql_type == "DATE":
        return values.cast(pa.date32()) if is_text(values) or pa.types.is_date32(kind) else None
    if sql_type in SECOND_DIGITS:
        zone = "UTC" if sql_type in (ZONED, "TIMESTAMPTZ_NS") else None
        if _are_moments(values) or (pa.types.is_timestamp(kind) and bool(kind.tz) == bool(zone)):
            return values.cast(pa.timestamp(_UNITS[SECOND_DIGITS[sql_type]], zone))
    return None


def _are_moments(values: pa.Array) -> bool:
    """Arrow's cast would also take a bare hour, as in `2024-01-02 03`."""
    return is_text(values) and not pc.match_substring_regex(values, f"^{MOMENT}$").false_count


def _cast_numbers(values: pa.Array, sql_type: str, notation: Notation) -> pa.Array | None:
    was_text = is_text(values)
    if was_text and notation.mark == ",":
        if pc.match_substring(values, ".").true_count:
            return None
        values = pc.replace_substring(values, ",", ".")
    if pa.types.is_floating(values.type):
        values = _without(values, pc.is_nan(values))
        if values.type == pa.float32() and sql_type != "FLOAT":
            values = _printed(values)
    elif not (was_text or pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)):
        return None
    if sql_type in INTEGER_RANGES:
        if was_text and (pc.starts_with(values, "0x").true_count or pc.starts_with(values, "0X").true_count):
            return None
        least, most = INTEGER_RANGES[sql_type]
        return values.cast(f"{'u' * (not least)}int{min(64, (most - least).bit_length())}")
    if sql_type.startswith("DECIMAL"):
        precision, scale = map(int, sql_type[8:-1].split(","))
        return None if pa.types.is_floating(values.type) else values.cast(pa.decimal128(precision, scale))
    if pa.types.is_decimal(values.type):
        return None
    if values.type == pa.float32():
        return values
    doubles = values.cast(pa.float64())
    if was_text and (pc.is_nan(doubles).true_count or (pc.max(pc.abs(doubles)).as_py() or 0) >= 2**53):
        return None
    if sql_type == "DOUBLE":
        return doubles
    singles = doubles.cast(pa.float32())
    return singles if _printed(singles).equals(doubles) else None
