"""What rsdb needs to know about DuckDB's column types."""

import re

_INTEGER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")
_MACHINE_NUMBER = re.compile(
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|BOOLEAN|DATE|TIME(_NS)?|TIMESTAMP(_S|_MS|_NS| WITH TIME ZONE)?"
)
_TEMPORAL = re.compile(r"DATE|INTERVAL|TIME(STAMP)?(TZ)?(_S|_MS|_NS| WITH TIME ZONE)?")
_NESTED = re.compile(r".*\]|(STRUCT|MAP|UNION|TUPLE)\(.*|VARIANT", re.DOTALL)


def is_float(kind: str) -> bool:
    return kind in ("FLOAT", "DOUBLE")


def fits_64_bits(kind: str) -> bool:
    """Whether each value is one machine number, and two values are equal only if those numbers are."""
    if decimal := _DECIMAL.fullmatch(kind):
        return int(decimal[1]) <= 18
    return bool(_MACHINE_NUMBER.fullmatch(kind))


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
    """Return the digits after the point in an exact number of this type, or None if the type is not one."""
    if decimal := _DECIMAL.fullmatch(kind):
        return int(decimal[2])
    if is_temporal(kind):
        return 3 if kind.endswith("_NS") else 0
    return 0 if _INTEGER.fullmatch(kind) else None


def double_limit(kind: str) -> float:
    """Return the size from which two values of this type, or two whole numbers in text, can round to one double."""
    places = decimal_places(kind)
    return float("inf") if is_float(kind) else 10.0 ** (15 - places) if places else 2.0**53


def unit(kind: str) -> float:
    """Return what an unscaled distance of 1 stands for: a day between dates, or a second between times."""
    return 86_400e6 if kind == "DATE" else 1e6 if is_temporal(kind) else 1.0


def survives_arrow(kind: str) -> bool:
    """Whether every value comes back unchanged from Arrow. Others make the trip as text."""
    return kind not in ("HUGEINT", "UHUGEINT", "TIME WITH TIME ZONE") and (is_numeric(kind) or kind == "VARCHAR")
