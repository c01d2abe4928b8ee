"""A condition tests one attribute's codes. It is worded, as text and as SQL, in the user's own columns and units."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rsdb.db.sql_text import Sql, joined, name, render
from rsdb.relations import Attribute
from rsdb.settings import types, values

MISSING = 0
_EXACT_AS_DECIMAL = re.compile(r"-?[\d.]{1,15}")
_PLAIN_WORD = re.compile(r"[\w.+/<>=-]+")


class Condition(NamedTuple):
    attribute: int  # Its position among the model's attributes.
    sign: str  # "<=" or ">=" with one code; "in" with any number.
    codes: tuple[int, ...]


class Wording(NamedTuple):
    text: str
    sql: Sql


class CodedAttribute(NamedTuple):
    """An attribute whose values are numbered from 1 to `top`. Ordered values are numbered from worst to best."""

    attribute: Attribute
    codes: np.ndarray  # One for each object.
    top: int
    label: Callable[[int], str]
    """Spells a code as its value, or as the cut between that value and the next."""
    monotone: bool
    """Whether the rules are for unions of ordered classes, as under dominance."""
    missing_passes: bool
    """Under dominance a missing value is as good as any, so it meets every condition."""

    def meets(self, condition: Condition) -> np.ndarray:
        """Return whether each object meets the condition."""
        codes, (code, *others) = self.codes, condition.codes
        if others:
            is_listed = np.zeros(self.top + 1, bool)
            is_listed[list(condition.codes)] = True
            met = is_listed.take(codes)
        elif condition.sign == "<=":
            met = codes - 1 < code  # The codes are unsigned, so MISSING wraps around.
        else:
            met = codes >= code if condition.sign == ">=" else codes == code
        return met | (codes == MISSING) if self.missing_passes else met

    def wording(self, condition: Condition) -> Wording:
        ways = list(self._alternatives(condition))
        if self.missing_passes or MISSING in condition.codes:
            ways.append(Wording(f"{quoted(self.attribute.name)} is missing", render(t"{self._value} IS NULL")))
        if len(ways) == 1:
            return ways[0]
        texts, tests = zip(*ways, strict=True)
        return Wording(f"({' OR '.join(texts)})", render(t"({joined(tests, ' OR ')})"))

    @property
    def _value(self) -> Sql:
        attribute = self.attribute
        if attribute.nominal or attribute.ranks:
            return values.bytewise(attribute.name, "VARCHAR") if attribute.type == "VARCHAR" else values.text(attribute)
        return name(attribute.name) if _is_ordered_alike(attribute.type) else values.exact(attribute)

    def _alternatives(self, condition: Condition) -> Iterator[Wording]:
        sign, code, subject = condition.sign, condition.codes[0], quoted(self.attribute.name)
        if sign == "in":
            if words := sorted(self.label(code) for code in condition.codes if code != MISSING):
                listed = f"= {quoted(words[0])}" if len(words) == 1 else f"in {{{', '.join(map(quoted, words))}}}"
                yield Wording(f"{subject} {listed}", self._among(words))
        elif self.monotone:
            yield self._compared({"<=": ">=", ">=": "<="}[sign] if self.attribute.descending else sign, code)
        elif code == (self.top if sign == "<=" else 1):
            yield Wording(f"{subject} is not missing", render(t"{self._value} IS NOT NULL"))
        else:
            yield self._compared("<=", code) if sign == "<=" else self._compared(">", code - 1)

    def _compared(self, sign: str, code: int) -> Wording:
        attribute, label = self.attribute, self.label(code)
        if attribute.ranks:
            rank = attribute.ranks.index(label)
            sql = self._among(attribute.ranks[rank:] if sign == ">=" else attribute.ranks[: rank + 1])
            return Wording(f"{quoted(attribute.name)} {sign} {quoted(label)}", sql)
        text = str(values.fuzzy_pair(int(label))) if attribute.parts else label
        sql = render(t"{self._value} {Sql(sign)} {_constant(attribute, label)}")
        return Wording(f"{quoted(attribute.name)} {sign} {text}", sql)

    def _among(self, words: Sequence[str]) -> Sql:
        listed = joined(t"{word}" for word in words)
        return render(t"{self._value} = {listed}" if len(words) == 1 else t"{self._value} IN ({listed})")


def quoted(text: str) -> str:
    """Put a name or a value in quotes for a rule's text, unless it is one plain word."""
    return text if _PLAIN_WORD.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())


def _is_ordered_alike(kind: str) -> bool:
    """Return whether DuckDB orders this date or time type as rsdb does. They differ on years and on time zones."""
    return types.is_temporal(kind) and kind not in ("INTERVAL", "TIME WITH TIME ZONE")


def _constant(attribute: Attribute, label: str) -> Sql:
    kind = attribute.type if types.decimal_places(attribute.type) is not None else "DOUBLE"
    typed = render(t"{label}::{Sql(kind)}")
    if types.is_temporal(kind):
        return typed if _is_ordered_alike(kind) else render(t"epoch_us({typed})")
    return Sql(label) if _EXACT_AS_DECIMAL.fullmatch(label) and not types.decimal_places(kind) else typed
