"""Writes rules as a table, as text or as a SQL expression."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import Sql, joined, literal, render
from rsdb.rules.conditions import quoted
from rsdb.rules.covering import DecisionRule, RuleSet

type Lines = list[str]  # They are indented one by one, because a name or a value may hold a line break.


def as_table(found: RuleSet) -> pa.Table:
    rules = found.rules
    counts = np.array([(rule.support, rule.size, rule.members, rule.uncovered) for rule in rules], np.int64)
    support, size, members, uncovered = counts.reshape(-1, 4).T
    return arrow.table(
        rule=np.arange(1, len(rules) + 1),
        kind=arrow.from_texts([rule.kind for rule in rules]),
        **{"class": arrow.from_texts([rule.target.name for rule in rules])},
        condition=arrow.from_texts([_text(rule) for rule in rules]),
        support=support,
        size=size,
        confidence=support / size,
        coverage=support / members,
        uncovered=uncovered,
        sql=arrow.from_texts([_sql(rule) for rule in rules]),
    )


def as_text(found: RuleSet) -> str:
    lines = []
    for number, rule in enumerate(found.rules, 1):
        name = rule.target.name
        sign, cls = (name[:2], name[2:]) if found.monotone else ("=", name)
        verdict = f"{'POSSIBLY ' if rule.kind == 'possible' else ''}{quoted(found.decision)} {sign} {quoted(cls)}"
        shares = f"confidence {_share(rule.support, rule.size)}, coverage {_share(rule.support, rule.members)}"
        lines.append(f"{number}. IF {_text(rule)} THEN {verdict}  (support {rule.support:,}, {shares})")
    return "\n".join([*(lines or ["There are no rules."]), *found.notes])


def as_case(found: RuleSet) -> str:
    """Return an expression that gives a row's class as text, or NULL where the rules leave none or several."""
    if not found.rules:
        branches = ["WHEN false THEN ''"]
    else:
        branches = _between_unions(found) if found.monotone else _one_class(found.rules)
    return "\n".join(_case([*(f"/* {note} */" for note in found.notes), *branches]))


def _one_class(rules: Sequence[DecisionRule]) -> Lines:
    branches = [_when(rule, rule.target.name) for rule in rules]
    by_class = groupby(rules, lambda rule: rule.target)
    votes = [_case([_when(rule, 1) for rule in own], end="END,") for _, own in by_class]
    if len(votes) == 1:
        return branches
    return ["WHEN list_count([", *_indented(chain(*votes)), "]) > 1 THEN NULL /* The rules disagree. */", *branches]


def _between_unions(found: RuleSet) -> Lines:
    """The tightest upward rule gives the worst class that a row can have, and the tightest downward one the best."""

    def bound(rules: Iterable[DecisionRule], otherwise: str) -> Lines:
        branches = [_when(rule, rule.target.name[2:]) for rule in rules]
        return _indented(_case([*branches, render(t"ELSE {otherwise}")]) if branches else [literal(otherwise)])

    at_least = bound((rule for rule in reversed(found.rules) if rule.target.cone == 0), found.classes[0])
    at_most = bound((rule for rule in found.rules if rule.target.cone == 1), found.classes[-1])
    return ["WHEN /* at least */", *at_least, "= /* at most */", *at_most, "THEN", *at_least]


def _case(branches: Lines, end: str = "END") -> Lines:
    return ["CASE", *_indented(branches), end]


def _indented(lines: Iterable[str]) -> Lines:
    return [f"  {line}" for line in lines]


def _text(rule: DecisionRule) -> str:
    return " AND ".join(condition.text for condition in rule.conditions) or "always"


def _sql(rule: DecisionRule) -> Sql:
    return joined((condition.sql for condition in rule.conditions), " AND ") or Sql("true")


def _when(rule: DecisionRule, result: object) -> str:
    return render(t"WHEN {_sql(rule)} THEN {result}")


def _share(part: int, whole: int) -> str:
    """Return a percentage, which is never rounded to 0% or to 100%."""
    return "100%" if part == whole else "<0.1%" if part * 1000 < whole else f"{min(part / whole, 0.999):.1%}"
