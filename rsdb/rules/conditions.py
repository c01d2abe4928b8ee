"""Conditions on one attribute's codes, and how they read in the user's own columns and units."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rsdb.db.sql_text import joined, literal, name
from rsdb.relations import Attribute
from rsdb.settings import types, values

MISSING = 0
_EXACT_AS_DECIMAL = re.compile(r"-?[\d.]{1,15}")
_PLAIN_WORD = re.compile(r"[\w.+/<>=-]+")


class Condition(NamedTuple):
    axis: int
    sign: str  # "<=" or ">=" with one code; "in" with any number.
    codes: tuple[int, ...]


class Phrase(NamedTuple):
    text: str
    sql: str


class Axis(NamedTuple):
    """An attribute's values as codes from 1 to `top`, in order if they have one. A cost's run downwards."""

    attribute: Attribute
    codes: np.ndarray  # Of each object.
    top: int
    label: Callable[[int], str]
    """A code's value or, if it is ordered and the rules are not monotone, the cut between it and the next."""
    monotone: bool
    missing_passes: bool
    """Under dominance a missing value is as good as any, so it meets every condition."""

    def meets(self, condition: Condition) -> np.ndarray:
        codes, (code, *others) = self.codes, condition.codes
        if others:
            wanted = np.zeros(self.top + 1, bool)
            wanted[list(condition.codes)] = True
            met = wanted.take(codes)
        elif condition.sign == "<=":
            met = codes - 1 < code  # The codes are unsigned, so MISSING wraps around.
        else:
            met = codes >= code if condition.sign == ">=" else codes == code
        return met | (codes == MISSING) if self.missing_passes else met

    def phrase(self, condition: Condition) -> Phrase:
        ways = list(self._ways(condition))
        if self.missing_passes or MISSING in condition.codes:
            ways.append(Phrase(f"{shown(self.attribute.name)} is missing", f"{self._value} IS NULL"))
        return ways[0] if len(ways) == 1 else Phrase(*(f"({' OR '.join(parts)})" for parts in zip(*ways, strict=True)))

    @property
    def _value(self) -> str:
        attribute = self.attribute
        if attribute.nominal or attribute.ranks:
            return values.bytewise(attribute.name, "VARCHAR") if attribute.type == "VARCHAR" else values.text(attribute)
        return name(attribute.name) if _orders_itself(attribute.type) else values.exact(attribute)

    def _ways(self, condition: Condition) -> Iterator[Phrase]:
        sign, code, subject = condition.sign, condition.codes[0], shown(self.attribute.name)
        if sign == "in":
            if words := sorted(self.label(code) for code in condition.codes if code != MISSING):
                listed = f"= {shown(words[0])}" if len(words) == 1 else f"in {{{', '.join(map(shown, words))}}}"
                yield Phrase(f"{subject} {listed}", self._among(words))
        elif self.monotone:
            yield self._compared({"<=": ">=", ">=": "<="}[sign] if self.attribute.descending else sign, code)
        elif code == (self.top if sign == "<=" else 1):
            yield Phrase(f"{subject} is not missing", f"{self._value} IS NOT NULL")
        else:
            yield self._compared("<=", code) if sign == "<=" else self._compared(">", code - 1)

    def _compared(self, sign: str, code: int) -> Phrase:
        attribute, label = self.attribute, self.label(code)
        if attribute.ranks:
            rank = attribute.ranks.index(label)
            sql = self._among(attribute.ranks[rank:] if sign == ">=" else attribute.ranks[: rank + 1])
            return Phrase(f"{shown(attribute.name)} {sign} {shown(label)}", sql)
        text = str(values.fuzzy_pair(int(label))) if attribute.parts else label
        return Phrase(f"{shown(attribute.name)} {sign} {text}", f"{self._value} {sign} {_constant(attribute, label)}")

    def _among(self, words: Sequence[str]) -> str:
        listed = joined(map(literal, words))
        return f"{self._value} = {listed}" if len(words) == 1 else f"{self._value} IN ({listed})"


def shown(text: str) -> str:
    """A name or a value in a rule's text: in quotes, unless it is one plain word."""
    return text if _PLAIN_WORD.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _orders_itself(kind: str) -> bool:
    """Whether DuckDB orders a date or time as rsdb does. It has its own ideas of a year, and of time zones."""
    return types.is_temporal(kind) and kind not in ("INTERVAL", "TIME WITH TIME ZONE")


def _constant(attribute: Attribute, label: str) -> str:
    kind = attribute.type if types.decimal_places(attribute.type) is not None else "DOUBLE"
    typed = f"{literal(label)}::{kind}"
    if types.is_temporal(kind):
        return typed if _orders_itself(kind) else f"epoch_us({typed})"
    return label if _EXACT_AS_DECIMAL.fullmatch(label) and not types.decimal_places(kind) else typed
