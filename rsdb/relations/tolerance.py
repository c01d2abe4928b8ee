"""Tolerance rough sets for incomplete, mixed data: objects that mismatch in few attributes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

lazy import numpy as np

from rsdb.arguments import choice, exact
from rsdb.errors import Error
from rsdb.relations.attribute import Attribute
from rsdb.relations.base import TIE_RULE, Relation, box, checked_radius, differs, least_radius, spacing
lazy from rsdb.kernels.metric import Metric
lazy from rsdb.kernels.rule import Rule


@dataclass(frozen=True)
class Tolerance(Relation):
    """At most `floor(mismatch_share * (attributes + 1))` attributes mismatch.

    A nominal attribute mismatches when it differs, a numeric one when it is not within `radius`.
    """

    radius: float = 0.2
    mismatch_share: float = 0
    missing: str = "any"

    measures_distance = True

    def __post_init__(self) -> None:
        choice(self.missing, "missing", "any", "value")
        share = exact(self.mismatch_share, "mismatch_share")
        if not 0 <= share < 0.5:
            raise Error(f"mismatch_share is {self.mismatch_share}. Choose 0 <= mismatch_share < 0.5.")
        self._set(radius=checked_radius(self.radius), mismatch_share=float(share))

    @property
    def missing_matches_all(self) -> bool:
        return self.missing == "any"

    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        limits = np.full(len(attributes), self.radius * TIE_RULE)
        return Rule(differs, limits, self._allowance(attributes), spacing(attributes))

    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        return f"{x} <> {y}" if attribute.nominal else f"abs({y} - {x}) > {self.radius * TIE_RULE:.17e}"

    def reach(self, attributes: Sequence[Attribute]) -> np.ndarray | None:
        return None if self._allowance(attributes) else box(attributes, self.radius)

    def radius_metric(self, attributes: Sequence[Attribute]) -> Metric:
        return least_radius(attributes, math.inf, spared=self._allowance(attributes))

    def strict(self) -> Self:
        return replace(self, mismatch_share=0)

    def _allowance(self, attributes: Sequence[Attribute]) -> int:
        return math.floor(exact(self.mismatch_share, "mismatch_share") * (len(attributes) + 1))
