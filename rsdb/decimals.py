"""Users' settings as the decimals that they wrote, so that 0.7 * 10 is 7."""

from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from rsdb.errors import Error

Number = float | Fraction | Decimal


def exact(value: Any, setting: str) -> Fraction:
    """A finite number as the fraction that it prints as."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            return Fraction(str(value))
        except ValueError:
            pass
    raise Error(f"{setting} is {value!r}, which is not a finite number. Give a number such as 0.25.")


def plain(value: Fraction) -> float | Fraction:
    """A float where one prints as exactly this value, else the fraction."""
    return float(value) if Fraction(str(float(value))) == value else value


def whole(value: Any, setting: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise Error(f"{setting} is {value!r}. Give a whole number of {least} or more.")
    return int(value)


def choice(value: Any, setting: str, *allowed: str) -> None:
    if value not in allowed:
        raise Error(f"{setting} is {value!r}. Choose one of {', '.join(map(repr, allowed))}.")
