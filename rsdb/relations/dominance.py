"""Dominance-based rough sets: objects that are at least as good in enough attributes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

lazy import numpy as np

from rsdb.arguments import choice, exact, mapping, several
from rsdb.errors import Error, listed
from rsdb.relations.attribute import Attribute
from rsdb.relations.base import Relation
from rsdb.relations.targets import Targets, Unions
lazy from rsdb.kernels.rule import Rule


@dataclass(frozen=True)
class Dominance(Relation):
    """At least as good in `ceil(credibility * attributes)` attributes. More is better, but in `cost`.

    `order` ranks text columns from worst to best. `fuzzy` makes a membership and a non-membership
    column one attribute. `upper` names the cone over which the NEG test is taken.
    """

    credibility: float = 1
    cost: Sequence[str] = ()
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fuzzy: Mapping[str, Sequence[str]] = field(default_factory=dict)
    upper: str = "opposite_cone"

    def __post_init__(self) -> None:
        choice(self.upper, "upper", "opposite_cone", "own_cone")
        credibility = exact(self.credibility, "credibility")
        if not 0 < credibility <= 1:
            raise Error(f"credibility is {self.credibility}. Choose 0 < credibility <= 1.")
        order = mapping(self.order, "order", '{"safety": ["low", "high"]}')
        fuzzy = mapping(self.fuzzy, "fuzzy", '{"quality": ("mu", "nu")}')
        self._set(
            credibility=float(credibility),
            cost=tuple(map(str, several(self.cost))),
            order={str(column): tuple(map(_text, several(ranks))) for column, ranks in order.items()},
            fuzzy={str(name): tuple(map(str, several(pair))) for name, pair in fuzzy.items()},
        )
        for (column, given), ranks in zip(order.items(), self.order.values(), strict=True):
            if isinstance(given, str | set | frozenset) or not 0 < len(set(ranks)) == len(ranks):
                raise Error(f'The order of "{column}" is {given!r}. List each value once, worst first.')
        for (name, given), pair in zip(fuzzy.items(), self.fuzzy.values(), strict=True):
            if isinstance(given, set | frozenset) or len(pair) != 2:
                raise Error(f'The fuzzy attribute "{name}" is {given!r}. Name two columns: mu and nu.')

    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        needed = math.ceil(exact(self.credibility, "credibility") * len(attributes))
        most_above = np.array([0.0 if attribute.nominal else np.inf for attribute in attributes])
        penalty = worse if most_above.all() else worse_or_other
        allowance = len(attributes) - needed
        return Rule(penalty, most_above, allowance, np.ones(len(attributes)), is_ordinal=True, is_symmetric=False)

    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        return f"{y} {'<>' if attribute.nominal else '>' if attribute.descending else '<'} {x}"

    def strict(self) -> Self:
        return replace(self, credibility=1)

    def restricted(self, attributes: Sequence[Attribute]) -> Self:
        named = {attribute.name.lower() for attribute in attributes}
        return replace(
            self,
            cost=[column for column in self.cost if column.lower() in named],
            order={column: ranks for column, ranks in self.order.items() if column.lower() in named},
            fuzzy={name: pair for name, pair in self.fuzzy.items() if name.lower() in named},
        )

    def named_columns(self) -> list[str]:
        parts = [column for pair in self.fuzzy.values() for column in pair]
        return [*(name for name in self.cost if name not in self.fuzzy), *self.order, *parts]

    def arrange(self, columns: Sequence[Attribute]) -> tuple[Attribute, ...]:
        attributes = {column.name.lower(): column for column in columns}
        for name, pair in self.fuzzy.items():
            parts = [attributes.get(column.lower()) for column in pair]
            mu, nu = parts
            if not mu or not nu or mu is nu or any(part.nominal or part.parts for part in (mu, nu)):
                raise Error(
                    f'The fuzzy attribute "{name}" cannot be made of {listed(pair)}.\n'
                    "Name two numeric attributes that no other fuzzy attribute uses."
                )
            if attributes.get(name.lower(), mu) not in parts:
                raise Error(f'The fuzzy attribute "{name}" is named like a column. Give it another name.')
            attributes[mu.name.lower()] = Attribute(name, "BIGINT", long=True, parts=(mu, nu))
            del attributes[nu.name.lower()]
        return tuple(map(self._ordered, attributes.values()))

    def arrange_decision(self, decision: Attribute) -> Attribute:
        decision = self._ordered(decision)
        if decision.nominal:
            raise Error(
                f'The decision "{decision.name}" has no order, and dominance needs one.\n'
                f"List its classes from worst to best in order= (--order {decision.name}=...)."
            )
        return decision

    @property
    def targets(self) -> Targets:
        return Unions(rejects_on_opposite_cone=self.upper == "opposite_cone")

    def _ordered(self, attribute: Attribute) -> Attribute:
        name = attribute.name.lower()
        ranks = next((ranks for column, ranks in self.order.items() if column.lower() == name), None)
        if ranks := ranks or attribute.ranks:
            attribute = replace(attribute, nominal=False, long=False, ranks=tuple(ranks))
        if name not in map(str.lower, self.cost):
            return attribute
        if attribute.nominal:
            raise Error(f'"{attribute.name}" is a cost, but has no order. Rank its values in order=.')
        return replace(attribute, descending=True)


def worse(gap: Any, _: Any) -> Any:
    return gap < 0


def worse_or_other(gap: Any, most_above: Any) -> Any:
    return (gap < 0) | (gap > most_above)


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
