"""Turns an attribute's values into integer codes, and a code back into the text that a rule shows.

The values come from the user's table, because the coordinates of a stored point may have been rounded.
"""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import Sql, name, render
from rsdb.relations import Attribute
from rsdb.rules.conditions import MISSING, CodedAttribute
from rsdb.settings import types, values

_FITS_BIGINT = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")

type Coding = tuple[np.ndarray, Callable[[int], str]]  # Each object's code, and a function that spells a code.


def expressions(attribute: Attribute) -> dict[str, Sql]:
    """Return the SQL for what `encode` needs of each row: a sort `order`, a `text` to show, or a `double` to bin."""
    if attribute.nominal:
        return {"text": values.text(attribute)}
    exact = values.exact(attribute)
    binned = {} if attribute.cuts is None else {"double": values.double(attribute)}
    if attribute.ranks or attribute.type in _FITS_BIGINT:
        return {"order": render(t"{exact}::BIGINT"), **binned}
    if types.decimal_places(attribute.type) is None:
        return {"order": render(t"{exact}::DOUBLE + 0"), **binned}  # Adding 0 makes -0.0 the same as 0.0.
    rank = render(t"if({exact} IS NULL, NULL, dense_rank() OVER (ORDER BY {exact} ASC))")
    is_binned_time = attribute.cuts and types.is_temporal(attribute.type)
    shown = _last_time_of_bin(attribute) if is_binned_time else name(attribute.name)
    return {"order": rank, "text": render(t"{shown}::VARCHAR"), **binned}


def encode(attribute: Attribute, read: dict[str, pa.ChunkedArray], monotone: bool) -> CodedAttribute:
    """Number an attribute's values. `read` holds the results of its `expressions`."""
    codes, label = _nominal_codes(read["text"]) if attribute.nominal else _ordered_codes(attribute, read, monotone)
    top = int(codes.max(initial=0))
    codes = codes.astype(np.min_scalar_type(top + 1))
    return CodedAttribute(attribute, codes, top, cache(label), monotone, monotone and bool((codes == MISSING).any()))


def round_between(low: str, high: str) -> str:
    """Return a number with few digits near the middle of two others. It is at least `low`, and below `high`."""
    middle, slack = (Fraction(high) + Fraction(low)) / 2, (Fraction(high) - Fraction(low)) / 4
    decimals = -(Decimal(high) - Decimal(low)).adjusted() - 1
    while abs(round(middle, decimals) - middle) > slack:
        decimals += 1
    return f"{Decimal(f'{round(middle * Fraction(10) ** decimals)}e{-decimals}'):f}"


def _last_time_of_bin(attribute: Attribute) -> Sql:
    """Return SQL that moves a row's date or time up to the end of its bin, which is stored in microseconds."""
    column, double = name(attribute.name), values.double(attribute)
    cut = t"list_filter({attribute.cuts}::DOUBLE[], lambda _rsdb_cut: _rsdb_cut >= {double})[1]"
    if attribute.type.endswith("_NS"):
        moved = t"make_timestamp_ns(epoch_ns({column}) + (({cut} - {double}) * 1000)::BIGINT)"
        moved = t"({moved} || '+00')" if "TZ" in attribute.type else moved
    else:
        moved = t"({column} + to_microseconds(({cut} - {double})::BIGINT))"
    return render(t"if({cut} > {double}, {moved}::{Sql(attribute.type)}, {column})")


def _nominal_codes(texts: pa.ChunkedArray) -> Coding:
    encoded = texts.combine_chunks().dictionary_encode()
    return arrow.to_numpy(encoded.indices, -1) + 1, lambda code: encoded.dictionary[code - 1].as_py()


def _ordered_codes(attribute: Attribute, read: dict[str, pa.ChunkedArray], monotone: bool) -> Coding:
    """Number the distinct values, or the bins, from worst to best.

    A code is spelt as the end of its bin, if there are bins. Otherwise a monotone rule shows the value itself,
    and any other rule shows a round number between that value and the next.
    """
    order = arrow.to_numpy(read["order"], 0)
    present = np.flatnonzero(order == arrow.to_numpy(read["order"], 1))
    rising = present[np.argsort(order[present])]
    rising = rising[::-1] if attribute.descending else rising
    cuts = attribute.cuts
    steps = order[rising] if cuts is None else np.searchsorted(cuts, arrow.to_numpy(read["double"])[rising])
    is_last = np.append(steps[1:] != steps[:-1], True)[: len(steps)]
    codes = np.full(len(order), MISSING)
    codes[rising] = np.cumsum(is_last) - is_last + 1
    last_rows, steps = (
        rising[is_last],
        steps[is_last],
    )  # For each code, the object with the greatest value, and its bin.
    greatest, texts = order[last_rows], read.get("text")

    def value(code: int) -> str:
        if texts is not None:
            return str(texts[last_rows[code - 1]].as_py())
        number = greatest[code - 1].item()
        return attribute.ranks[number - 1] if attribute.ranks else str(number).removesuffix(".0")

    def cut_after(code: int) -> str:
        low, high = greatest[code - 1 : code + 1].tolist()
        cut = round_between(value(code), value(code + 1))
        if isinstance(low, int):
            return str(math.floor(Fraction(cut)))
        return str(float(cut)).removesuffix(".0") if float(cut) < high else value(code)

    def bin_end(code: int) -> str:
        assert cuts is not None
        cut, decimals = cuts[steps[code - 1]], types.decimal_places(attribute.type)
        if decimals is None:
            return str(cut).removesuffix(".0")
        if types.is_temporal(attribute.type):
            return value(code)
        end = max(values.origin(attribute) + Fraction(str(cut)), Fraction(value(code)))  # A long cut may round down.
        return f"{Decimal(f'{math.floor(end * 10**decimals)}e{-decimals}'):f}"

    return codes, bin_end if cuts is not None else value if monotone or texts is not None else cut_after
