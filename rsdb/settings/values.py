"""SQL that reads an attribute's value from a row of the user's table."""

import math
import re
from fractions import Fraction
from string.templatelib import Template
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from rsdb.db.sql_text import Sql, joined, name, render
from rsdb.relations import Attribute
from rsdb.settings import types

_ZONED = re.compile("TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS")
_LIMB = 2**50
_FUZZY_UNITS = 10**9


def text(attribute: Attribute) -> Sql:
    """Return the value as text, or NULL if it is missing. Every client spells it alike, whatever its time zone."""
    column, kind = name(attribute.name), attribute.type
    if types.is_float(kind):  # Adding 0 makes -0.0 the same as 0.0.
        return render(t"nullif({hidden_from_planner(column)} + 0, 'nan')::VARCHAR")
    if _ZONED.search(kind):
        return render(t"({_in_utc(column, duckdb.sqltype(kind))})::VARCHAR")
    return column if kind == "VARCHAR" else render(t"{column}::VARCHAR")


def _in_utc(value: Sql, kind: DuckDBPyType, depth: int = 0) -> Sql:
    """Return a value with each zoned timestamp in it replaced by its text in UTC."""
    if not _ZONED.search(str(kind)) or kind.id == "enum":
        return value
    item, children = name(f"_rsdb_item{depth}"), dict(kind.children) if types.is_nested(str(kind)) else {}

    def inside(part: Template, child: Any) -> Sql:
        return _in_utc(render(part), child, depth + 1)

    def each(items: Template, child: Any) -> Template:
        return t"list_transform({items}, lambda {item}: {inside(t'{item}', child)})"

    match kind.id:
        case "list" | "array":
            return render(each(t"{value}", children["child"]))
        case "map":
            keys, held = each(t"map_keys({value})", children["key"]), each(t"map_values({value})", children["value"])
            return render(t"map({keys}, {held})")
        case "union":
            members = (
                t"({inside(t'union_extract({value}, {tag})', child)})::VARCHAR"
                for tag, child in children.items()
                if tag
            )
            return render(t"coalesce({joined(members)})")
        case "struct" | "tuple":
            fields = (
                t"{field or f'v{at}':name} := {inside(t'struct_extract_at({value}, {at})', child)}"
                for at, (field, child) in enumerate(kind.children, 1)
            )
            return render(t"if({value} IS NULL, NULL, struct_pack({joined(fields)}))")
    moment = t"make_timestamp_ns(epoch_ns({value}))" if str(kind).endswith("_NS") else t"timezone('UTC', {value})"
    return render(t"if(isinf({value}::TIMESTAMPTZ), {value}::VARCHAR, {moment}::VARCHAR || '+00')")


def exact(attribute: Attribute) -> Sql:
    """Return the value as a number that has lost no digit, or NULL if it is missing."""
    column, kind = name(attribute.name), attribute.type
    if attribute.parts:  # The score decides, and the accuracy breaks its ties.
        mu, nu = (t"{exact(part)}::DOUBLE" for part in attribute.parts)
        score, accuracy = (
            t"TRY_CAST(round(({term}) * {_FUZZY_UNITS}) AS INTEGER)" for term in (t"{mu} - {nu}", t"{mu} + {nu}")
        )
        return render(t"({score}::BIGINT * {2 * _FUZZY_UNITS} + {accuracy})")
    if attribute.ranks and not attribute.nominal:
        return render(t'list_position({attribute.ranks}, {text(attribute)} COLLATE "binary")')
    if types.is_temporal(kind):
        nanoseconds = t"(epoch_ns({column})::DECIMAL(22, 0) * 0.001)"
        return render(nanoseconds if kind.endswith("_NS") else t"epoch_us({column})")
    if types.decimal_places(kind) is not None:
        return column
    if kind == "BOOLEAN":
        return render(t"{column}::INTEGER")
    # By way of text, a FLOAT counts as the decimal that it prints as.
    value = hidden_from_planner(column) if types.is_float(kind) else column
    double = value if kind == "DOUBLE" else t"TRY_CAST({value}::VARCHAR AS DOUBLE)"
    return render(t"nullif({double}, 'nan')")


def hidden_from_planner(value: Sql) -> Sql:
    """Hide a float from the planner, which would drop a test for NaN because a Parquet file's statistics omit it."""
    return render(t"try({value})")


def fuzzy_pair(number: int) -> tuple[float, float]:
    """Return the `mu` and `nu` of a fuzzy value, from what `exact` made of it."""
    score, accuracy = divmod(number, 2 * _FUZZY_UNITS)
    return (accuracy + score) / (2 * _FUZZY_UNITS), (accuracy - score) / (2 * _FUZZY_UNITS)


def origin(attribute: Attribute) -> int:
    """Return what is subtracted, exactly, before a long number is rounded to a double."""
    if attribute.long and attribute.low and not types.is_spelt(attribute.type):
        return math.floor(Fraction(attribute.low))
    return 0


def double(attribute: Attribute) -> Sql:
    """Return the value less its origin, as a double. A missing value is NULL."""
    if start := origin(attribute):
        wide = t"DECIMAL(38, 0)" if types.decimal_places(attribute.type) else t"HUGEINT"
        return render(t"({exact(attribute)} - {str(start)}::{wide})::DOUBLE")
    return render(t"{exact(attribute)}::DOUBLE")


def limbs(attribute: Attribute) -> list[Sql]:
    """Return a long number as several doubles that, compared in turn, give its exact order."""
    whole = t"{exact(attribute)}"
    if types.is_spelt(attribute.type):  # The nearest double, and what that lost of a whole number.
        lost = t"try(({text(attribute)}::HUGEINT - {whole}::HUGEINT)::DOUBLE)"
        return [render(whole), render(t"if(abs({whole}) < {2**53}, 0, coalesce({lost}, {whole} * 0))")]
    if types.decimal_places(attribute.type):
        whole = t"replace({whole}::VARCHAR, '.', '')::HUGEINT"
    parts = [t"{whole} // {_LIMB}", t"{whole} % {_LIMB}"]
    if "HUGEINT" in attribute.type or "DECIMAL" in attribute.type:
        parts = [t"{parts[0]} // {_LIMB}", t"{parts[0]} % {_LIMB}", parts[1]]
    return [render(t"({part})::DOUBLE") for part in parts]


def flaw(attribute: Attribute) -> tuple[Sql | None, str]:
    """Return the condition under which a value is refused, and the reason. None means that only infinity is."""
    column, kind = name(attribute.name), attribute.type
    if attribute.parts:
        mu, nu = (t"{exact(part)}::DOUBLE" for part in attribute.parts)
        broken = t"{mu} < 0 OR {nu} < 0 OR coalesce({mu}, 0) + coalesce({nu}, 0) > 1.000000001::DOUBLE"
        conditions = [render(broken), *filter(None, (flaw(part)[0] for part in attribute.parts))]
        advice = "is no intuitionistic fuzzy value.\nMake mu and nu at least 0, and mu + nu at most 1."
        return joined(conditions, " OR "), advice
    if attribute.ranks:
        advice = "is not in the column's order.\nCorrect it, or add it to order=."
        return render(t"{text(attribute)} IS NOT NULL AND {exact(attribute)} IS NULL"), advice
    if types.is_spelt(kind):
        advice = "is not a finite number.\nCorrect it, or make it NULL."
        return render(t"{column} IS NOT NULL AND TRY_CAST({column}::VARCHAR AS DOUBLE) IS NULL"), advice
    if kind == "TIMESTAMPTZ_NS":  # DuckDB has no isinf for it.
        column = render(t"{column}::TIMESTAMPTZ")
    endless = render(t"isinf({column})") if kind == "DATE" or kind.startswith("TIMESTAMP") else None
    return endless, "is infinite.\nMake it finite, or NULL."


def bytewise(column: str, kind: str) -> Sql:
    """Return a column so that it compares byte for byte, whatever its collation."""
    return render(t'({column:name} COLLATE "binary")') if kind == "VARCHAR" else name(column)
