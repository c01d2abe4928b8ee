"""Chooses the key and the attributes among a table's columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rsdb.db.session import Session
from rsdb.db.sql_text import render
from rsdb.db.tables import Column, Table, aggregate
from rsdb.errors import Error, listed
from rsdb.relations import Attribute
from rsdb.settings import types

MOST_ATTRIBUTES = 10_000
_FEWEST_ROWS_FOR_IDENTIFIERS = 50


@dataclass(frozen=True)
class Roles:
    """The columns that the user named, as the table spells them."""

    reserved: Collection[str]  # The key, the decision and the window's order column.
    attributes: Sequence[str] | None
    exclude: Collection[str]
    nominal: Collection[str]
    numeric: Collection[str]
    mentioned: Collection[str]  # In ranges, or by the relation.

    def __post_init__(self) -> None:
        if both := set(self.nominal) & set(self.numeric):
            raise Error(f"{listed(sorted(both))} cannot be both nominal and numeric. Name each once.")

    def typed(self, column: Column) -> Attribute:
        numeric = column.name in self.numeric or types.is_numeric(column.type) or column.type == "BIGNUM"
        if column.name in self.nominal:
            return Attribute(column.name, column.type, nominal=True)
        ranks = ("false", "true") if column.type == "BOOLEAN" and not numeric else None
        return Attribute(column.name, column.type, nominal=not numeric, ranks=ranks)


def choose_key(table: Table, key: str | None) -> Column:
    found = table.column(key) if key else table.find(table.primary_key or "id")
    if not found:
        raise Error(
            f'Table "{table.name}" has no one-column primary key and no column "id", so its rows cannot be '
            "told apart.\nName a unique column in key= (--key)."
        )
    return scalar(found, "the key")


def scalar(column: Column, role: str) -> Column:
    if types.is_nested(column.type):
        raise Error(f'Column "{column.name}" is a {column.type}, so it cannot be {role}. Choose another.')
    return column


def choose_attributes(session: Session, table: Table, roles: Roles) -> tuple[list[Attribute], dict[str, str]]:
    """Return the attributes in the table's order, and for each other column the reason why it is ignored."""
    others = [column for column in table.columns if column.name not in roles.reserved]
    chosen_by_name = set(roles.attributes or ())
    ignored = {column.name: "excluded" for column in others if column.name in roles.exclude}
    if roles.attributes is not None:
        others = [
            column for column in table.columns if column.name in chosen_by_name or column.name not in roles.reserved
        ]
        ignored |= {column.name: "excluded" for column in others if column.name not in chosen_by_name}
    if len(others) - len(ignored) > MOST_ATTRIBUTES:
        raise Error(
            f'Table "{table.name}" would give {len(others) - len(ignored):,} attributes, and the most is '
            f"{MOST_ATTRIBUTES:,}.\nChoose fewer, with attributes= or exclude=."
        )
    named = {*chosen_by_name, *roles.nominal, *roles.numeric, *roles.mentioned, *ignored}
    texts = [column.name for column in others if types.is_text(column.type) and column.name not in named]
    ignored |= dict.fromkeys(_identifiers(session, table, texts), "identifier")
    chosen = [column for column in others if column.name not in ignored]
    for column in chosen:
        if types.is_nested(column.type) and column.name not in roles.nominal:
            raise Error(
                f'Column "{column.name}" is a {column.type}, which is neither a number nor a category.\n'
                "Leave it out with exclude=, or compare it as text with nominal=."
            )
    if not chosen:
        said = {"excluded": "excluded", "identifier": "an identifier"}
        reasons = "".join(f' "{column}" is {said[why]}.' for column, why in list(ignored.items())[:5])
        raise Error(
            f'Table "{table.name}" has no column left to be an attribute.{reasons}\nName at least one in attributes=.'
        )
    return [roles.typed(column) for column in chosen], ignored


def _identifiers(session: Session, table: Table, texts: list[str]) -> list[str]:
    """Return the text columns in which over 90% of the values are distinct.

    In any eighth of such a column, a fifth of the values are distinct. A cheap estimate on one eighth therefore
    rules most other columns out.
    """
    rows = aggregate(session, table.sql, [])[0] if texts else 0
    if rows < _FEWEST_ROWS_FOR_IDENTIFIERS:
        return []
    eighth = render(t"(FROM {table.sql} LIMIT {rows // 8 + 1})")
    _, *estimates = aggregate(session, eighth, (render(t"approx_count_distinct({text:name})") for text in texts))
    texts = [text for text, estimate in zip(texts, estimates, strict=True) if estimate > rows / 160]
    distinct = (render(t"count(DISTINCT encode({text:name}::VARCHAR))") for text in texts)
    _, *counts = aggregate(session, table.sql, distinct)
    return [text for text, count in zip(texts, counts, strict=True) if 10 * count > 9 * rows]
