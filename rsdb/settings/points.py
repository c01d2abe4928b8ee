"""How a row becomes a point: a vector of doubles on which the relation can be computed.

A number is one coordinate, scaled or binned. A long number, which has more digits than a double holds, is two
or three if it must compare exactly. A nominal value is its code in the model's dictionary. A missing value is NaN
if it matches anything, and infinity if it matches only other missing values. Either way, the relation's
arithmetic then gives the right penalty with no special case.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from rsdb.db.sql_text import Sql, joined, name, render
from rsdb.kernels.rule import Rule
from rsdb.relations import Attribute, Relation
from rsdb.settings import types, values

MOST_INDEXED = 8


class Space:
    def __init__(self, relation: Relation, attributes: Sequence[Attribute], scaled: bool) -> None:
        self.relation, self.attributes, self.scaled = relation, attributes, scaled
        self._reads = [self._read(attribute) for attribute in attributes]
        self.owner = np.repeat(np.arange(len(attributes)), [len(reads) for reads in self._reads])
        """The attribute that each coordinate belongs to."""
        self.width = len(self.owner)
        self.nominal = np.array([attribute.nominal for attribute in attributes])[self.owner]
        self.low, self.span = np.array([self.scale(attribute) for attribute in attributes])[self.owner].T
        self.missing = np.nan if relation.missing_matches_all else np.inf
        self.reach = relation.reach(attributes)
        self.indexed = 0 if self.reach is None else min(self.width, MOST_INDEXED)
        """How many coordinates are also stored as columns, for DuckDB's min-max index."""

    @cached_property
    def rule(self) -> Rule:
        return self.relation.rule(self.attributes)

    @cached_property
    def columns_sql(self) -> Sql:
        """The select list that reads each coordinate, as text or as a double. A bad number is read as infinite."""
        reads = (read for reads in self._reads for read in reads)
        return joined(t"{read} AS c{number}" for number, read in enumerate(reads))

    @cached_property
    def exact_below(self) -> np.ndarray:
        """For each coordinate, the size from which a double would lose digits that matter."""
        limits = [
            np.inf if a.nominal or a.long or self._is_rounded(a) else types.double_limit(a.type)
            for a in self.attributes
        ]
        return np.array(limits)[self.owner]

    def scale(self, attribute: Attribute) -> tuple[float, float]:
        """Return `low` and `span`, by which a coordinate is `(value - low) / span`."""
        if attribute.nominal or not self.relation.measures_distance:
            return 0.0, -1.0 if attribute.descending else 1.0
        if not self.scaled or attribute.low is None or attribute.high is None:
            return 0.0, types.unit(attribute.type)
        start = values.origin(attribute)
        low, high = float(Fraction(attribute.low) - start), float(Fraction(attribute.high) - start)
        return low, high - low or types.unit(attribute.type)

    def finish(self, numbers: np.ndarray) -> None:
        """Turn the doubles that were read, as [numeric coordinate, row], into coordinates, in place."""
        numeric, missing = ~self.nominal, np.isnan(numbers)
        numbers -= self.low[numeric, None]
        numbers /= self.span[numeric, None]
        numbers += 0.0  # Never -0.0.
        for row, owner in zip(numbers, self.owner[numeric], strict=True):
            if (cuts := self.attributes[owner].cuts) is not None:
                row[:] = np.searchsorted(cuts, row)
        numbers[missing] = self.missing

    def comparable(self, points: np.ndarray) -> np.ndarray:
        """Return the points with one column for each attribute. Long numbers become their ranks among them."""
        if self.width == len(self.attributes):
            return points
        result = points[:, np.searchsorted(self.owner, np.arange(len(self.attributes)))]
        for attribute in np.flatnonzero(np.bincount(self.owner) > 1):
            present = np.flatnonzero(np.isfinite(result[:, attribute]))
            limbs = points[:, self.owner == attribute][present]
            order = np.lexsort(limbs.T[::-1])
            rises = np.diff(limbs[order], axis=0, prepend=limbs[order[:1]]).any(axis=1)
            result[present[order], attribute] = np.cumsum(rises)
        return np.ascontiguousarray(result)

    def compared_sql(self, attribute: Attribute) -> Sql:
        """Return the value that the relation's SQL compares, which is NULL if it is missing."""
        if attribute.nominal:
            return render(t"encode({values.text(attribute)})")
        double = values.double(attribute)
        if attribute.cuts is not None:
            below = t"len(list_filter({attribute.cuts}::DOUBLE[], lambda _rsdb_cut: _rsdb_cut < {double}))"
            return render(t"if({double} IS NULL, NULL, {below})")
        if self.relation.measures_distance:
            low, span = self.scale(attribute)
            return render(t"({double} - {low}) / {span}")
        if attribute.long and types.is_spelt(attribute.type):
            return render(t"if({double} IS NULL, NULL, [{joined(values.limbs(attribute))}])")
        return values.exact(attribute)

    def _is_rounded(self, attribute: Attribute) -> bool:
        return self.relation.measures_distance or attribute.cuts is not None

    def _read(self, attribute: Attribute) -> list[Sql]:
        if attribute.nominal:
            return [values.text(attribute)]
        if attribute.long and not self._is_rounded(attribute):
            first, *rest = values.limbs(attribute)
        else:  # A plain double needs no test for NaN, and every expression costs planning time.
            first, rest = name(attribute.name) if attribute.is_plain_double else values.double(attribute), []
        flawed, _ = values.flaw(attribute)
        return [render(t"if({flawed}, 'inf'::DOUBLE, {first})") if flawed else first, *rest]
