"""SQL that reads an attribute's value from a row of the user's table."""

import math
from fractions import Fraction

from rsdb.db.sql_text import Sql, literal, name
from rsdb.relations import Attribute
from rsdb.settings import types

_LIMB = 2**50
_FUZZY_UNITS = 10**9


def text(attribute: Attribute) -> Sql:
    """The value as text, or NULL if it is missing."""
    column: str = name(attribute.name)
    if types.is_float(attribute.type):
        column = f"nullif({unforeseen(column)} + 0, 'nan')"  # Adding 0 makes -0.0 the same as 0.0.
    if attribute.type == "TIMESTAMP WITH TIME ZONE":  # In UTC, so that all clients spell it alike.
        return Sql(f"if(isinf({column}), {column}::VARCHAR, timezone('UTC', {column})::VARCHAR || '+00')")
    return Sql(column if attribute.type == "VARCHAR" else f"{column}::VARCHAR")


def exact(attribute: Attribute) -> Sql:
    """The value as a number that has lost no digit, or NULL if it is missing."""
    column, kind = name(attribute.name), attribute.type
    if attribute.parts:  # The score decides, and the accuracy breaks its ties.
        mu, nu = (f"{exact(part)}::DOUBLE" for part in attribute.parts)
        score, accuracy = (f"TRY_CAST(round(({mu} {sign} {nu}) * {_FUZZY_UNITS}) AS INTEGER)" for sign in "-+")
        return Sql(f"({score}::BIGINT * {2 * _FUZZY_UNITS} + {accuracy})")
    if attribute.ranks and not attribute.nominal:
        return Sql(f'list_position({literal(attribute.ranks)}, {text(attribute)} COLLATE "binary")')
    if types.is_temporal(kind):
        nanoseconds = f"(epoch_ns({column})::DECIMAL(22, 0) * 0.001)"
        return Sql(nanoseconds if kind.endswith("_NS") else f"epoch_us({column})")
    if types.decimal_places(kind) is not None:
        return column
    if kind == "BOOLEAN":
        return Sql(f"{column}::INTEGER")
    # By way of text, a FLOAT counts as the decimal that it prints as.
    value = unforeseen(column) if types.is_float(kind) else column
    double = value if kind == "DOUBLE" else f"TRY_CAST({value}::VARCHAR AS DOUBLE)"
    return Sql(f"nullif({double}, 'nan')")


def unforeseen(value: str) -> Sql:
    """A float out of the planner's sight. It would drop a test for NaN, which a Parquet file's statistics omit."""
    return Sql(f"try({value})")


def fuzzy_pair(number: int) -> tuple[float, float]:
    """The `mu` and `nu` of a fuzzy value, from what `exact` made of it."""
    score, accuracy = divmod(number, 2 * _FUZZY_UNITS)
    return (accuracy + score) / (2 * _FUZZY_UNITS), (accuracy - score) / (2 * _FUZZY_UNITS)


def origin(attribute: Attribute) -> int:
    """What is subtracted, exactly, before a long number is rounded to a double."""
    if attribute.long and attribute.low and not types.is_spelt(attribute.type):
        return math.floor(Fraction(attribute.low))
    return 0


def double(attribute: Attribute) -> Sql:
    """The value less its origin, as a double. A missing value is NULL."""
    if start := origin(attribute):
        wide = "DECIMAL(38, 0)" if types.decimal_places(attribute.type) else "HUGEINT"
        return Sql(f"({exact(attribute)} - '{start}'::{wide})::DOUBLE")
    return Sql(f"{exact(attribute)}::DOUBLE")


def limbs(attribute: Attribute) -> list[Sql]:
    """A long number as several doubles that, compared in turn, give its exact order."""
    whole: str = exact(attribute)
    if types.is_spelt(attribute.type):  # The nearest double, and what that lost of a whole number.
        lost = f"try(({text(attribute)}::HUGEINT - {whole}::HUGEINT)::DOUBLE)"
        return [Sql(whole), Sql(f"if(abs({whole}) < {2**53}, 0, coalesce({lost}, {whole} * 0))")]
    if types.decimal_places(attribute.type):
        whole = f"replace({whole}::VARCHAR, '.', '')::HUGEINT"
    parts = [f"{whole} // {_LIMB}", f"{whole} % {_LIMB}"]
    if "HUGEINT" in attribute.type or "DECIMAL" in attribute.type:
        parts = [f"{parts[0]} // {_LIMB}", f"{parts[0]} % {_LIMB}", parts[1]]
    return [Sql(f"({part})::DOUBLE") for part in parts]


def flaw(attribute: Attribute) -> tuple[Sql | None, str]:
    """The condition under which a value is no good (None: it is infinite), and what to tell the user."""
    column, kind = name(attribute.name), attribute.type
    if attribute.parts:
        mu, nu = (f"{exact(part)}::DOUBLE" for part in attribute.parts)
        broken = f"{mu} < 0 OR {nu} < 0 OR coalesce({mu}, 0) + coalesce({nu}, 0) > 1.000000001::DOUBLE"
        conditions = [broken, *filter(None, (flaw(part)[0] for part in attribute.parts))]
        advice = "is no intuitionistic fuzzy value.\nMake mu and nu at least 0, and mu + nu at most 1."
        return Sql(" OR ".join(conditions)), advice
    if attribute.ranks:
        advice = "is not in the column's order.\nCorrect it, or add it to order=."
        return Sql(f"{text(attribute)} IS NOT NULL AND {exact(attribute)} IS NULL"), advice
    if types.is_spelt(kind):
        advice = "is not a finite number.\nCorrect it, or make it NULL."
        return Sql(f"{column} IS NOT NULL AND TRY_CAST({column}::VARCHAR AS DOUBLE) IS NULL"), advice
    if kind == "TIMESTAMPTZ_NS":  # DuckDB has no isinf for it.
        column = Sql(f"{column}::TIMESTAMPTZ")
    endless = Sql(f"isinf({column})") if kind == "DATE" or kind.startswith("TIMESTAMP") else None
    return endless, "is infinite.\nMake it finite, or NULL."


def bytewise(column: str, kind: str) -> Sql:
    """A column that compares byte for byte, whatever its collation."""
    return Sql(f'({name(column)} COLLATE "binary")') if kind == "VARCHAR" else name(column)
