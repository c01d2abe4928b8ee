"""A model's relation in SQL, read straight from the user's columns. Every faster count must agree with it."""

from collections import defaultdict
from string.templatelib import Template
from typing import NamedTuple

from rsdb.db.sql_text import Sql, joined, render
from rsdb.relations import Attribute
from rsdb.settings.points import Space

_MOST_TERMS = 48  # Longer sums plan slowly, and at last pass DuckDB's limit on depth.


class Predicate(NamedTuple):
    columns: Sql  # A select list over the user's table.
    condition: Sql  # Holds when row y of that list is a neighbour of row x.


def predicate(space: Space) -> Predicate:
    """Attributes with the same penalty and type are grouped. In a wide model, each group is compared as one list."""
    alike: dict[tuple[Sql, object], list[Attribute]] = defaultdict(list)
    for attribute in space.attributes:
        is_exact = not (attribute.nominal or space.relation.measures_distance)
        alike[_penalty(space, attribute, t"x", t"y"), is_exact and (attribute.type, attribute.long)].append(attribute)
    columns: list[Sql] = []
    terms: list[Sql] = []
    for group in alike.values():
        if len(space.attributes) <= _MOST_TERMS:
            for attribute in group:
                terms.append(_penalty(space, attribute, t"x.v{len(terms)}", t"y.v{len(terms)}"))
                columns.append(space.compared_sql(attribute))
        else:
            penalty = _penalty(space, group[0], t"pair[1]", t"pair[2]")
            pairs = t"list_zip(x.v{len(terms)}, y.v{len(terms)})"
            terms.append(render(t"list_sum(list_transform({pairs}, lambda pair: {penalty}))"))
            columns.append(render(t"[{joined(map(space.compared_sql, group))}]"))
    return Predicate(
        joined(t"{column} AS v{number}" for number, column in enumerate(columns)),
        render(t"{joined(terms, ' + ')} <= {float(space.rule.budget)}"),
    )


def _penalty(space: Space, attribute: Attribute, x: Template, y: Template) -> Sql:
    """A missing value costs nothing if it matches all. Otherwise it costs the most, unless both are missing."""
    penalty = t"({Sql(space.relation.penalty_sql(attribute, render(x), render(y)))})::DOUBLE"
    if space.relation.missing_matches_all:
        return render(t"coalesce({penalty}, 0)")
    worst = float(space.rule.penalty(float("inf"), space.rule.parameters[0]))
    return render(t"coalesce({penalty}, if({x} IS NULL AND {y} IS NULL, 0, {worst}))")
