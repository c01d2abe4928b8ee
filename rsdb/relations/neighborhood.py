"""Neighbourhood rough sets: objects within a Minkowski distance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

lazy import numpy as np

from rsdb.arguments import choice, exact
from rsdb.errors import Error
from rsdb.relations.attribute import Attribute
from rsdb.relations.base import TIE_RULE, Relation, box, checked_radius, differs, least_radius, nominal_mask, spacing
lazy from rsdb.kernels.metric import Metric
lazy from rsdb.kernels.rule import Rule
lazy from rsdb.relations.minkowski import absolute, powered, squared

_AS_GOOD_AS_INFINITE = 1e15  # From this p on, a distance is its largest gap, to far within the tie rule.


@dataclass(frozen=True)
class Neighborhood(Relation):
    """Equal in every nominal attribute, and within `radius` over the scaled numeric ones.

    With no radius, one is picked at creation so that the median object has about 10 neighbours.
    A missing value matches anything, or with `missing="value"` only another missing one.
    """

    radius: float | None = None
    p: float = 2
    missing: str = "any"

    measures_distance = True

    def __post_init__(self) -> None:
        choice(self.missing, "missing", "any", "value")
        if self.p not in (math.inf, "inf") and exact(self.p, "p") < 1:
            raise Error(f"p is {self.p}, which gives no distance. Choose p >= 1, or inf.")
        self._set(p=float(self.p), radius=None if self.radius is None else checked_radius(self.radius))

    @property
    def missing_matches_all(self) -> bool:
        return self.missing == "any"

    @property
    def _limit(self) -> float:
        return (self.radius or 0.0) * TIE_RULE

    @property
    def _stretch(self) -> float:
        """Near 1 / radius, so that a high power does not overflow there, in as few bits as will do.

        Up to a p of 1,024 that is a power of two, which rounds no coordinate.
        """
        bits, (fraction, exponent) = max(math.ceil(math.log2(self.p)) - 9, 1), math.frexp(1 / self._limit)
        return math.ldexp(round(fraction * 2**bits), exponent - bits)

    @property
    def _is_box(self) -> bool:
        return self.p >= _AS_GOOD_AS_INFINITE or self._limit < 1e-150  # Powers of less would underflow.

    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        each = np.ones(len(attributes))
        if self._is_box:
            return Rule(differs, each * self._limit, 0.0, spacing(attributes))
        if self.p == 2:
            return Rule(squared, each, self._limit**2, spacing(attributes), is_euclidean=True)
        if self.p == 1:
            return Rule(absolute, each, self._limit, spacing(attributes))
        return Rule(powered, each * self.p, (self._limit * self._stretch) ** self.p, spacing(attributes, self._stretch))

    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        if attribute.nominal:
            return f"CASE {x} = {y} WHEN true THEN 0 WHEN false THEN 'inf'::DOUBLE END"
        if self._is_box:
            return f"abs({y} - {x}) > {self._limit:.17e}"
        if self.p == 2:
            return f"({y} - {x}) * ({y} - {x})"
        if self.p == 1:
            return f"abs({y} - {x})"
        return f"pow(abs({y} - {x}) * {self._stretch:.17e}, {self.p:.17e})"

    def reach(self, attributes: Sequence[Attribute]) -> np.ndarray:
        return box(attributes, self.radius or 0.0)

    def metric(self, attributes: Sequence[Attribute]) -> Metric:
        return Metric(nominal_mask(attributes), self.p)

    @property
    def is_ball(self) -> bool:
        return True

    def radius_metric(self, attributes: Sequence[Attribute]) -> Metric:
        return least_radius(attributes, self.p)
