"""What rsdb needs to know about DuckDB's column types."""

import re

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_DECIMAL = re.compile(r"DECIMAL\(\d+, ?(\d+)\)")
_TEMPORAL = re.compile(r"DATE|INTERVAL|TIME(STAMP)?(TZ)?(_S|_MS|_NS| WITH TIME ZONE)?")
_NESTED = re.compile(r".*\]|(STRUCT|MAP|UNION|TUPLE)\(.*|VARIANT", re.DOTALL)


def is_float(kind: str) -> bool:
    return kind in ("FLOAT", "DOUBLE")


def is_temporal(kind: str) -> bool:
    return bool(_TEMPORAL.fullmatch(kind))


def without_zone(kind: str) -> str:
    return {"TIMESTAMP WITH TIME ZONE": "TIMESTAMP", "TIMESTAMPTZ_NS": "TIMESTAMP_NS"}.get(kind, kind)


def is_numeric(kind: str) -> bool:
    return is_float(kind) or decimal_places(kind) is not None


def is_spelt(kind: str) -> bool:
    """Whether a number has to be read from the value's text."""
    return not is_numeric(kind) and kind != "BOOLEAN"


def is_text(kind: str) -> bool:
    return kind in ("VARCHAR", "JSON", "UUID")


def is_nested(kind: str) -> bool:
    return bool(_NESTED.fullmatch(kind))


def decimal_places(kind: str) -> int | None:
    """The digits after the point in an exact number of this type, or None if the type is not one."""
    if decimal := _DECIMAL.fullmatch(kind):
        return int(decimal[1])
    if is_temporal(kind):
        return 3 if kind.endswith("_NS") else 0
    return 0 if _INTEGER.fullmatch(kind) else None


def double_limit(kind: str) -> float:
    """The size from which two values of this type can round to one double. In text, two whole numbers."""
    places = decimal_places(kind)
    return float("inf") if is_float(kind) else 10.0 ** (15 - places) if places else 2.0**53


def unit(kind: str) -> float:
    """What an unscaled distance of 1 is: a day between dates, a second between times."""
    return 86_400e6 if kind == "DATE" else 1e6 if is_temporal(kind) else 1.0


def survives_arrow(kind: str) -> bool:
    """Whether every value comes back unchanged from Arrow. Others make the trip as text."""
    return kind not in ("HUGEINT", "UHUGEINT", "TIME WITH TIME ZONE") and (is_numeric(kind) or kind == "VARCHAR")
