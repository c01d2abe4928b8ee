"""From the user's columns to codes. Rules read the columns, as a point's coordinates may have been rounded."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import literal, name
from rsdb.relations import Attribute
from rsdb.rules.conditions import MISSING, Axis
from rsdb.settings import types, values

_FITS_BIGINT = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")

Coding = tuple[np.ndarray, Callable[[int], str]]


def reads(attribute: Attribute) -> dict[str, str]:
    """The SQL for what `axis` needs of each row."""
    if attribute.nominal:
        return {"text": values.text(attribute)}
    exact = values.exact(attribute)
    binned = {} if attribute.cuts is None else {"double": values.double(attribute)}
    if attribute.ranks or attribute.type in _FITS_BIGINT:
        return {"order": f"{exact}::BIGINT", **binned}
    if types.decimal_places(attribute.type) is None:
        return {"order": f"{exact}::DOUBLE + 0", **binned}  # Adding 0 makes -0.0 the same as 0.0.
    rank = f"if({exact} IS NULL, NULL, dense_rank() OVER (ORDER BY {exact} ASC))"
    is_binned_time = attribute.cuts and types.is_temporal(attribute.type)
    shown = _last_time_of_bin(attribute) if is_binned_time else name(attribute.name)
    return {"order": rank, "text": f"{shown}::VARCHAR", **binned}


def axis(attribute: Attribute, read: dict[str, pa.ChunkedArray], monotone: bool) -> Axis:
    codes, label = _words(read["text"]) if attribute.nominal else _ordered(attribute, read, monotone)
    top = int(codes.max(initial=0))
    codes = codes.astype(np.min_scalar_type(top + 1))
    return Axis(attribute, codes, top, cache(label), monotone, monotone and bool((codes == MISSING).any()))


def round_between(low: str, high: str) -> str:
    """A number of few digits near the middle of two, which is at least the first and below the second."""
    middle, slack = (Fraction(high) + Fraction(low)) / 2, (Fraction(high) - Fraction(low)) / 4
    places = -(Decimal(high) - Decimal(low)).adjusted() - 1
    while abs(round(middle, places) - middle) > slack:
        places += 1
    return f"{Decimal(f'{round(middle * Fraction(10) ** places)}e{-places}'):f}"


def _last_time_of_bin(attribute: Attribute) -> str:
    """A cut is stored as microseconds, so the row's own date or time is moved up to it."""
    column, double = name(attribute.name), values.double(attribute)
    cut = f"list_filter({literal(attribute.cuts)}::DOUBLE[], lambda _rsdb_cut: _rsdb_cut >= {double})[1]"
    if attribute.type.endswith("_NS"):
        moved = f"make_timestamp_ns(epoch_ns({column}) + (({cut} - {double}) * 1000)::BIGINT)"
        moved = f"({moved} || '+00')" if "TZ" in attribute.type else moved
    else:
        moved = f"({column} + to_microseconds(({cut} - {double})::BIGINT))"
    return f"if({cut} > {double}, {moved}::{attribute.type}, {column})"


def _words(texts: pa.ChunkedArray) -> Coding:
    encoded = texts.combine_chunks().dictionary_encode()
    return arrow.to_numpy(encoded.indices, -1) + 1, lambda code: encoded.dictionary[code - 1].as_py()


def _ordered(attribute: Attribute, read: dict[str, pa.ChunkedArray], monotone: bool) -> Coding:
    order = arrow.to_numpy(read["order"], 0)
    present = np.flatnonzero(order == arrow.to_numpy(read["order"], 1))
    rising = present[np.argsort(order[present])]
    rising = rising[::-1] if attribute.descending else rising
    cuts = attribute.cuts
    steps = order[rising] if cuts is None else np.searchsorted(cuts, arrow.to_numpy(read["double"])[rising])
    is_last = np.append(steps[1:] != steps[:-1], True)[: len(steps)]
    codes = np.full(len(order), MISSING)
    codes[rising] = np.cumsum(is_last) - is_last + 1
    holders, steps = rising[is_last], steps[is_last]  # By code: the object with its greatest value, and its bin.
    greatest, texts = order[holders], read.get("text")

    def value(code: int) -> str:
        if texts is not None:
            return str(texts[holders[code - 1]].as_py())
        number = greatest[code - 1].item()
        return attribute.ranks[number - 1] if attribute.ranks else str(number).removesuffix(".0")

    def gap(code: int) -> str:
        low, high = greatest[code - 1 : code + 1].tolist()
        cut = round_between(value(code), value(code + 1))
        if isinstance(low, int):
            return str(math.floor(Fraction(cut)))
        return str(float(cut)).removesuffix(".0") if float(cut) < high else value(code)

    def bin_end(code: int) -> str:
        assert cuts is not None
        cut, places = cuts[steps[code - 1]], types.decimal_places(attribute.type)
        if places is None:
            return str(cut).removesuffix(".0")
        if types.is_temporal(attribute.type):
            return value(code)
        end = max(values.origin(attribute) + Fraction(str(cut)), Fraction(value(code)))  # A long one may round down.
        return f"{Decimal(f'{math.floor(end * 10**places)}e{-places}'):f}"

    return codes, bin_end if cuts is not None else value if monotone or texts is not None else gap
