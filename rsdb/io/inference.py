"""Finds the type of each column of a new table, from all of its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from rsdb.db.session import Session
from rsdb.errors import Error, listed, warn
from rsdb.io import columns
from rsdb.io.notation import CLOCK, DATE, ZONE, Notation
from rsdb.io.options import SKIPPING, flag
from rsdb.io.source import Chunk, Source, Values, distinct_names, shown
from rsdb.io.values import ZONED, decimal_digits, integer_type, plain

_CLOCK = CLOCK.replace(r"\.[0-9]+", r"\.[0-9]{1,6}0*")
_TIMES = {
    "DATE": DATE,
    "TIMESTAMP": f"{DATE}(?:[ T]{_CLOCK})?",
    "TIMESTAMP_NS": f"{DATE}(?:[ T]{CLOCK})?",
    ZONED: f"{DATE}[ T]{_CLOCK}{ZONE}",
    "TIME": r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,6})?",
}
_WIDENINGS = (["BIGINT", "HUGEINT", "DOUBLE"], ["DATE", "TIMESTAMP", "TIMESTAMP_NS"])
_PYTHON_TYPES = {bool: "BOOLEAN", float: "DOUBLE", date: "DATE", time: "TIME", UUID: "UUID", bytes: "BLOB"}
_CODE = r"^(?:[+-]?0[0-9]|\+[0-9]{7,}$)"  # As numbers, 00202 and +4930123456 would lose a character.
_PLAIN_INTEGER = "-?(?:0|[1-9][0-9]{0,17})"
_PLAIN_NUMBER = rf"{_PLAIN_INTEGER}(?:\.[0-9]+)?(?:e-[0-9]{{2}})?"
_OTHER_DATE = re.compile(r"\d{1,2}[./ -](?:\d{1,2}|[A-Za-z]{3,9})[./ -]\d{2,4}(?: .*)?")
_DRESSED_NUMBER = re.compile(r"[-\u2212($€£¥ ]*\d[\d.,' ]*[-)%$€£¥ ]*")


@dataclass
class _ColumnProfile:
    """What a column has shown so far. `typed` counts its numbers, dates and booleans, and `words` the rest."""

    type: str | None = None
    typed: int = 0
    words: int = 0
    locate: Callable[[], str] = str  # Says where the first word is. That is slow, and seldom needed.
    first_words: Sequence[str] = ()


def infer_types(session: Session, source: Source) -> dict[str, str]:
    found: dict[str, _ColumnProfile] = {}
    for chunk in source.chunks():
        stated = _stated_types(session, chunk, source.notation)
        for name, values in chunk.columns.items():
            profile = found.setdefault(name, _ColumnProfile())
            if source.declared.get(name) != "VARCHAR":
                kind = stated.get(name) or _type_of(values, source.notation, name in source.declared)
                profile.type = _wider(profile.type, kind)
                if name not in stated:
                    _count_words(profile, values, kind, chunk, source.notation)
    distinct_names(found, source.name)
    as_text = {name.lower() for name in source.notation.options.text or ()}
    if unknown := as_text - {name.lower() for name in found}:
        raise Error(f"There is no column {listed(unknown)} in {source.name}. It has {listed(found)}.")
    types = {}
    for name, profile in found.items():
        if name.lower() in as_text:
            types[name] = "VARCHAR"
        elif (declared := source.declared.get(name)) == "BIGINT" and source.notation.untyped:
            # What ARFF calls an integer may have a fraction.
            types[name] = profile.type if profile.type in _WIDENINGS[0] else "DOUBLE"
        elif declared:
            types[name] = declared
        else:
            # An empty column is numeric: text that comes later is refused, where numbers would turn to text.
            types[name] = profile.type or "DOUBLE"
            _remark(name, profile, source.notation)
    return types


def _stated_types(session: Session, chunk: Chunk, notation: Notation) -> dict[str, str]:
    """The types of the Arrow columns of a source that has types."""
    arrays = {n: v for n, v in chunk.columns.items() if isinstance(v, pa.Array) and v.type != pa.null()}
    if notation.untyped or not arrays:
        return {}
    empty = pa.Table.from_arrays([v[:0] for v in arrays.values()], [str(n) for n in range(len(arrays))])
    types = [row[0] for row in session.rows(t"SELECT column_type FROM (DESCRIBE FROM {empty})")]
    # How finely a frame counts time is an accident of how it was made.
    coarse = {"TIMESTAMP_S": "TIMESTAMP", "TIMESTAMP_MS": "TIMESTAMP", "TIME_NS": "TIME"}
    return {name: coarse.get(kind, kind) for name, kind in zip(arrays, types, strict=True)}


def _wider(one: str | None, other: str | None) -> str | None:
    if one is None or other is None or one == other:
        return one or other
    for order in _WIDENINGS:
        if one in order and other in order:
            return max(one, other, key=order.index)
    return "VARCHAR"


def _type_of(values: Values, notation: Notation, is_declared: bool) -> str | None:
    if notation.untyped:
        texts = _present_texts(values, notation)
        if not len(texts):  # A column of nothing but "null" may still be text, but that cannot be told.
            return None
        return _time_type(texts, notation) or _number_type(texts, notation, is_declared) or "VARCHAR"
    if isinstance(values, pa.Array):
        return None
    present = [v for v in map(plain, values) if v is not None]
    present = [v for v in present if not (isinstance(v, str) and v in notation.missing_text)]
    kinds = set(map(type, present))
    has_dates = notation.is_json or any(type(value).__name__ == "datetime64" for value in values[:100])
    if kinds == {str} and has_dates:
        return _time_type(columns.build([_printable(text) for text in present]), notation) or "VARCHAR"
    return _python_type(present, kinds)


def _printable(text: str) -> str:
    """Python's text may hold half of a character, which Arrow's may not. Storing it names the row."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _present_texts(values: Values, notation: Notation) -> pa.Array:
    texts = values if isinstance(values, pa.Array) else columns.build(values)
    return columns.without_markers(texts, notation.missing).drop_null()


def _all_match(texts: pa.Array, pattern: str) -> bool:
    whole = f"^(?:{pattern})$"
    return bool(re.match(whole, texts[0].as_py())) and not pc.match_substring_regex(texts, whole).false_count


def _time_type(texts: pa.Array, notation: Notation) -> str | None:
    first = texts[0].as_py()
    if notation.options.date_format and (notation.reformatted_date(first) or re.match(DATE, first)):
        dates = (notation.reformatted_date(text) or text for text in texts.unique().to_pylist())
        texts = columns.build([text.removesuffix("T00:00:00") for text in dates])
    return next((kind for kind, pattern in _TIMES.items() if _all_match(texts, pattern)), None)


def _number_type(texts: pa.Array, notation: Notation, is_declared: bool) -> str | None:
    if _all_match(texts, "(?i:true|false)"):
        return "BOOLEAN"
    # Most columns are settled by one quick search.
    if _all_match(texts, _PLAIN_INTEGER):
        return "BIGINT"
    if notation.options.decimal != "," and _all_match(texts, _PLAIN_NUMBER):
        return "DOUBLE"
    is_whole = _all_match(texts, notation.integer_pattern)
    if not is_whole and not _all_match(texts, notation.number_pattern):
        return None
    if not is_declared and pc.match_substring_regex(texts, _CODE).true_count:
        return None
    if is_whole and pc.max(pc.binary_length(texts)).as_py() > 18:
        numbers = [Decimal(notation.number(text)) for text in texts.to_pylist()]
        return integer_type(min(numbers), max(numbers))
    return "BIGINT" if is_whole else "DOUBLE"


def _python_type(values: list[Any], kinds: set[type]) -> str | None:
    if kinds == {int}:
        return integer_type(min(values), max(values))
    if kinds and kinds <= {int, Decimal} and all(Decimal(value).is_finite() for value in values):
        before, after = map(max, zip(*(decimal_digits(Decimal(value)) for value in values), strict=True))
        return f"DECIMAL(38,{after})" if before + after <= 38 else "VARCHAR"
    if kinds and kinds <= {int, float, Decimal}:
        return "DOUBLE"
    if any(issubclass(kind, datetime) for kind in kinds) and all(issubclass(kind, date) for kind in kinds):
        if any(getattr(value, "tzinfo", None) for value in values):
            return ZONED
        return "TIMESTAMP_NS" if any(getattr(value, "nanosecond", 0) for value in values) else "TIMESTAMP"
    if kinds & {list, tuple, dict}:
        return "JSON"
    if kinds and all(issubclass(kind, timedelta) for kind in kinds):
        return "INTERVAL"
    if len(kinds) == 1:
        return _PYTHON_TYPES.get(next(iter(kinds)), "VARCHAR")
    return "VARCHAR" if kinds else None


def _count_words(profile: _ColumnProfile, values: Values, kind: str | None, chunk: Chunk, notation: Notation) -> None:
    """Keep track of the cells that make a column text, in case they are few."""
    if kind != "VARCHAR":
        profile.typed += len(values) if kind else 0
        return
    if notation.untyped:
        texts = columns.without_markers(
            values if isinstance(values, pa.Array) else columns.build(values), notation.missing
        )
        pattern = f"^(?:{notation.number_pattern}|{_TIMES['TIMESTAMP_NS']}|(?i:true|false))$"
        is_word = pc.invert(pc.match_substring_regex(texts, pattern))
    else:
        given = [plain(value) for value in values]
        texts = columns.build([_printable(value) if isinstance(value, str) else "" for value in given])
        is_word = columns.build([None if v is None else isinstance(v, str) for v in given], "bool")
    if is_word.true_count and not profile.words:
        rows = pc.indices_nonzero(is_word)[:100]
        profile.first_words = texts.take(rows).to_pylist()
        profile.locate = partial(chunk.locate, rows[0].as_py())
    profile.words += is_word.true_count
    profile.typed += is_word.false_count


def _remark(name: str, profile: _ColumnProfile, notation: Notation) -> None:
    """Say so where a column stays text that looks as if it was meant for numbers or dates."""
    if profile.type != "VARCHAR" or not profile.words:
        return
    word = profile.first_words[0]
    if (notation.untyped or notation.is_json) and all(map(_OTHER_DATE.fullmatch, profile.first_words)):
        remedy = f"For dates, name their format, as in {flag('date_format', '%d/%m/%Y')}."
    elif notation.untyped and all(map(_DRESSED_NUMBER.fullmatch, profile.first_words)):
        remedy = "For numbers, save them with plain digits and signs, and no unit or spaces."
    elif profile.typed >= max(2, 10 * (profile.words - 1)):
        remedy = f"Correct it, or if it means missing, give {notation.also_missing(shown(word)[1:-1])}."
        remedy += f" {SKIPPING}" if notation.markers and profile.words == 1 else ""
    else:
        return
    warn(f'Column "{name}" is kept as text, because {profile.locate()} has {shown(word)}. {remedy}')
