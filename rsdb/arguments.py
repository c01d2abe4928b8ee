"""Users' settings, checked. Numbers are the decimals that they wrote, so that 0.7 * 10 is 7."""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from rsdb.errors import Error

Number = float | Fraction | Decimal
_LARGEST_SETTING = 10**18  # It fits in 64 bits.


def exact(value: Any, setting: str) -> Fraction:
    """A finite number as the fraction that it prints as."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            return Fraction(str(value))
        except ValueError:
            pass
    raise Error(f"{setting} is {value!r}, which is not a finite number. Give a number such as 0.25.")


def as_number(text: str) -> Decimal | None:
    """The finite number that a text spells, if any."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def plain(value: Fraction) -> float | Fraction:
    """A float where one prints as exactly this value, else the fraction."""
    return float(value) if Fraction(str(float(value))) == value else value


def whole(value: Any, setting: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise Error(f"{setting} is {value!r}. Give a whole number of {least} or more.")
    if int(value) > _LARGEST_SETTING:
        raise Error(f"{setting} is {value!r}, which is too large. Give at most 10**18.")
    return int(value)


def choice(value: Any, setting: str, *allowed: str) -> None:
    if value not in allowed:
        raise Error(f"{setting} is {value!r}. Choose one of {', '.join(map(repr, allowed))}.")


def mapping(value: Any, setting: str, example: str) -> Mapping[Any, Any]:
    """None is an empty one."""
    if not isinstance(value, Mapping | None):
        raise Error(f"{setting} is {value!r}. Give a dict, as in {example}.")
    return value or {}


def several(value: Any) -> list[Any]:
    """A setting that takes a list, given as any iterable, as one item, or as None."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
