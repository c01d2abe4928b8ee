"""The penalties of Minkowski distances. Numba compiles them, so this file can have no lazy import."""

from typing import Any

from rsdb.kernels.rule import or_zero


def squared(gap: Any, _: Any) -> Any:
    return or_zero(gap * gap)


def absolute(gap: Any, _: Any) -> Any:
    return or_zero(abs(gap))


def powered(gap: Any, p: Any) -> Any:
    return or_zero(abs(gap)) ** p
