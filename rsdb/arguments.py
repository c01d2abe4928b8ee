"""Checks the arguments of public calls. A number counts as the decimal that the user wrote, so that 0.7 * 10 is 7."""

from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from rsdb.errors import Error

type Number = float | Fraction | Decimal
_LARGEST_SETTING = 10**18  # It fits in 64 bits.


def exact(value: Any, setting: str) -> Fraction:
    """Return the fraction that a finite number prints as. `setting` names the argument in an error."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            return Fraction(str(value))
        except ValueError:
            pass
    raise Error(f"{setting} is {value!r}, which is not a finite number. Give a number such as 0.25.")


def as_number(text: str) -> Decimal | None:
    """Return the finite number that a text spells, or None."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def plain(value: Fraction) -> float | Fraction:
    """Return the float that prints as exactly this value. If there is none, return the fraction."""
    return float(value) if Fraction(str(float(value))) == value else value


def whole(value: Any, setting: str, least: int) -> int:
    """Return the value as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise Error(f"{setting} is {value!r}. Give a whole number of {least} or more.")
    if int(value) > _LARGEST_SETTING:
        raise Error(f"{setting} is {value!r}, which is too large. Give at most 10**18.")
    return int(value)


def choice(value: Any, setting: str, *allowed: str) -> None:
    """Raise an error unless the value is one of those allowed."""
    if value not in allowed:
        raise Error(f"{setting} is {value!r}. Choose one of {', '.join(map(repr, allowed))}.")


def mapping(value: Any, setting: str, example: str) -> Mapping[Any, Any]:
    """Return the value if it is a mapping. None stands for an empty mapping."""
    if not isinstance(value, Mapping | None):
        raise Error(f"{setting} is {value!r}. Give a dict, as in {example}.")
    return value or {}


def several(value: Any) -> list[Any]:
    """Return a list for a setting that may be given as any iterable, as one item, or as None."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
