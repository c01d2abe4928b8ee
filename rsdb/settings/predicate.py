"""The relation in SQL, straight from the user's columns: the definition that all else must agree with."""

from collections import defaultdict
from typing import NamedTuple

from rsdb.db.sql_text import Sql, joined, literal
from rsdb.relations import Attribute
from rsdb.settings.points import Space

_MOST_TERMS = 48  # Longer sums plan slowly, and at last pass DuckDB's limit on depth.


class Predicate(NamedTuple):
    columns: Sql  # A select list over the user's table.
    condition: Sql  # Holds when row y of that list is a neighbour of row x.


def predicate(space: Space) -> Predicate:
    alike: dict[tuple[str, object], list[Attribute]] = defaultdict(list)
    for attribute in space.attributes:
        is_exact = not (attribute.nominal or space.relation.measures_distance)
        alike[_penalty(space, attribute, "x", "y"), is_exact and (attribute.type, attribute.long)].append(attribute)
    columns: list[str] = []
    terms: list[str] = []
    for group in alike.values():
        if len(space.attributes) <= _MOST_TERMS:
            for attribute in group:
                terms.append(_penalty(space, attribute, f"x.v{len(terms)}", f"y.v{len(terms)}"))
                columns.append(space.compared_sql(attribute))
        else:
            penalty = _penalty(space, group[0], "pair[1]", "pair[2]")
            pairs = f"list_zip(x.v{len(terms)}, y.v{len(terms)})"
            terms.append(f"list_sum(list_transform({pairs}, lambda pair: {penalty}))")
            columns.append(f"[{joined(map(space.compared_sql, group))}]")
    return Predicate(
        joined(f"{column} AS v{number}" for number, column in enumerate(columns)),
        Sql(f"{' + '.join(terms)} <= {literal(float(space.rule.budget))}"),
    )


def _penalty(space: Space, attribute: Attribute, x: str, y: str) -> str:
    """A value against a missing one costs nothing, or as much as two values that could not be further apart."""
    penalty = f"({space.relation.penalty_sql(attribute, x, y)})::DOUBLE"
    if space.relation.missing_matches_all:
        return f"coalesce({penalty}, 0)"
    worst = literal(float(space.rule.penalty(float("inf"), space.rule.parameters[0])))
    return f"coalesce({penalty}, if({x} IS NULL AND {y} IS NULL, 0, {worst}))"
