"""Converts one value to a SQL type. A value that would be changed by that is refused."""

import json
import math
import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from rsdb.io.notation import CLOCK, MOMENT, Misfit, Notation
from rsdb.io.options import flag

_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
INTEGER_RANGES = {name: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _BITS.items()}
INTEGER_RANGES |= {f"U{name}": (0, 2**bits - 1) for name, bits in _BITS.items()}
ZONED = "TIMESTAMP WITH TIME ZONE"
SECOND_DIGITS = {"TIMESTAMP_S": 0, "TIMESTAMP_MS": 3, "TIMESTAMP": 6, "TIMESTAMP_NS": 9, ZONED: 6}
SECOND_DIGITS |= {"TIMESTAMPTZ_NS": 9}

_MOMENT = re.compile(MOMENT)
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0"], False)
_INEXACT = "would be rounded"


class Converter(NamedTuple):
    """Converts values to one SQL type. Without a NumPy `dtype` they become text, which DuckDB casts exactly."""

    take: Callable[[Any, Notation], Any]
    dtype: str | None = None
    is_text: bool = False
    is_number: bool = False


@lru_cache(maxsize=256)
def converter_for(sql_type: str) -> Converter | None:
    """Return the converter for a type. There is none for lists, blobs, intervals and the like, which DuckDB casts."""
    if sql_type in INTEGER_RANGES:
        dtype = None if "HUGE" in sql_type else "uint64" if sql_type == "UBIGINT" else "int64"
        return Converter(partial(_integer, *INTEGER_RANGES[sql_type]), dtype, is_number=True)
    if match := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql_type):
        return Converter(partial(_decimal, int(match[1]), int(match[2])), is_number=True)
    if sql_type in SECOND_DIGITS:
        return Converter(partial(_timestamp, sql_type))
    if re.fullmatch(r"(?s)ENUM\(.*\)", sql_type):
        levels = {level.replace("''", "'") for level in re.findall(r"'((?:[^']|'')*)'", sql_type)}
        return Converter(partial(_level, frozenset(levels)), is_text=True)
    return {
        "DOUBLE": Converter(_double, "float64", is_number=True),
        "FLOAT": Converter(_float, "float32", is_number=True),
        "BOOLEAN": Converter(_boolean, "bool"),
        "VARCHAR": Converter(as_text, is_text=True),
        "JSON": Converter(_json, is_text=True),
        "DATE": Converter(_date),
        "TIME": Converter(_time),
        "UUID": Converter(_uuid),
    }.get(sql_type.partition(" COLLATE ")[0])


def plain(value: Any) -> Any:
    """Return the value in Python's own types. Every library's missing value becomes None."""
    if value is None or type(value) in (int, str, bool):
        return value
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else np.datetime_as_string(value).replace("T", " ")
    if isinstance(value, np.floating):
        value = float(str(value))  # A float32 counts as the decimal that it prints as.
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, Decimal):
        return None if value.is_nan() else value
    return None if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant") else value


def as_text(value: Any, notation: Notation | None = None) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):  # pandas turns a column of codes into floats once one is missing.
        return repr(value).removesuffix(".0")
    if isinstance(value, int | Decimal | date | time | UUID):
        return str(value)
    raise Misfit(f"is of type {type(value).__name__}", None)


def _number(value: Any, notation: Notation) -> int | float | Decimal:
    if isinstance(value, str):
        return Decimal(notation.number(value.strip()))
    if isinstance(value, int | float | Decimal):
        return value
    raise Misfit("is not a number")


def integer_type(low: int | float | Decimal, high: int | float | Decimal) -> str:
    """Return the SQL type that holds the whole numbers in this range."""
    ranges = ((name, *INTEGER_RANGES[name]) for name in ("BIGINT", "HUGEINT"))
    return next((name for name, least, most in ranges if least <= low and high <= most), "VARCHAR")


def _integer(least: int, most: int, value: Any, notation: Notation) -> int:
    number = _number(value, notation)
    if abs(number) == math.inf or number != int(number):
        raise Misfit("is not a whole number", "DOUBLE")
    if not least <= number <= most:
        raise Misfit("is out of range", integer_type(min(number, least), max(number, most)))
    return int(number)


def _double(value: Any, notation: Notation) -> float:
    if type(value) is float:
        return value
    number = Decimal(_number(value, notation))
    double = float(number)
    # A fraction in a file is a double's printed form, however many digits the program chose to print.
    is_printed = isinstance(value, str) and (abs(double) < 2**53 or "e" in value.lower())
    if number in (Decimal(double), Decimal(repr(double))) or (is_printed and math.isfinite(double)):
        return double
    raise Misfit(_INEXACT)


def _float(value: Any, notation: Notation) -> float:
    double = _double(value, notation)
    with np.errstate(over="ignore"):
        single = np.float32(double)
    if double not in (float(single), float(str(single))):
        raise Misfit(_INEXACT, "DOUBLE")
    return float(single)


def decimal_digits(number: Decimal) -> tuple[int, int]:
    """The digits that a finite number needs before its point, and after it."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    return len(whole.lstrip("0")), len(fraction.rstrip("0"))


def _decimal(precision: int, scale: int, value: Any, notation: Notation) -> str:
    given = _number(value, notation)
    number = Decimal(repr(given) if isinstance(given, float) else given)
    if not number.is_finite():
        raise Misfit("is out of range", "DOUBLE")
    before, after = decimal_digits(number)
    if before > precision - scale or after > scale:
        fits = max(before, precision - scale) + max(after, scale) <= 38
        wider = f"DECIMAL(38, {max(after, scale)})" if fits else "VARCHAR"
        raise Misfit(_INEXACT if after > scale else "is out of range", wider)
    return f"{number:.{scale}f}"


def _boolean(value: Any, notation: Notation) -> bool:
    if (truth := _TRUTH.get(as_text(value).strip().lower())) is None:
        raise Misfit("is neither true nor false")
    return truth


def _level(levels: frozenset[str], value: Any, notation: Notation) -> str:
    if (text := as_text(value)) not in levels:
        raise Misfit("is not one of the column's values")
    return text


def _json(value: Any, notation: Notation) -> str:
    is_json_already = isinstance(value, str) and not notation.is_json
    return value if is_json_already else json.dumps(value, default=str)


def _uuid(value: Any, notation: Notation) -> str:
    try:
        return str(UUID(bytes=value) if isinstance(value, bytes) else UUID(as_text(value).strip()))
    except ValueError:
        raise Misfit("is not a UUID") from None


def _clock(text: str) -> tuple[time, str]:
    """A time of day in whole seconds, and the digits that follow them."""
    seconds, _, fraction = text.partition(".")
    hour, minute, second, *_ = *map(int, seconds.split(":")), 0
    return time(hour, minute, second), fraction.rstrip("0")


def _moment(value: Any, notation: Notation) -> tuple[datetime, str, str]:
    """A date and time in whole seconds, the digits that follow them, and the time zone."""
    text = as_text(value).strip()
    if not (match := _MOMENT.fullmatch(notation.reformatted_date(text) or text)):
        remedy = f"Name the format of the dates, as in {flag('date_format', '%d/%m/%Y')}."
        raise Misfit("is not a date that starts with its year", remedy=remedy)
    try:
        day, (clock, fraction) = date(*map(int, re.split("[-/]", match[1]))), _clock(match[2] or "0:0")
    except ValueError:
        raise Misfit("is not on the calendar") from None
    return datetime.combine(day, clock), fraction, (match[3] or "").strip().replace("UTC", "Z")


def _date(value: Any, notation: Notation) -> str:
    moment, fraction, zone = _moment(value, notation)
    if moment.time() != time() or fraction or zone:
        raise Misfit("has a time of day", ZONED if zone else "TIMESTAMP")
    return moment.date().isoformat()


def _timestamp(sql_type: str, value: Any, notation: Notation) -> str:
    moment, fraction, zone = _moment(value, notation)
    if zone and sql_type not in (ZONED, "TIMESTAMPTZ_NS"):
        raise Misfit("has a time zone", ZONED)
    if len(fraction) > SECOND_DIGITS[sql_type]:
        finer = "TIMESTAMPTZ_NS" if sql_type == ZONED else "TIMESTAMP_NS"
        raise Misfit(_INEXACT, finer if len(fraction) <= 9 else "VARCHAR")
    return f"{moment}.{fraction or 0}{zone}"


def _time(value: Any, notation: Notation) -> str:
    text = as_text(value).strip()
    try:
        clock, fraction = _clock(text if re.fullmatch(CLOCK, text) else "")
    except ValueError:
        raise Misfit("is not a time of day") from None
    if len(fraction) > 6:
        raise Misfit(_INEXACT)
    return f"{clock}.{fraction or 0}"
