"""Pawlak's rough sets: objects that are equal in every attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

lazy import numpy as np

from rsdb.arguments import whole
from rsdb.errors import Error
from rsdb.relations.attribute import Attribute
from rsdb.relations.base import Relation, differs
lazy from rsdb.kernels.rule import Rule

MOST_BINS = 10_000


@dataclass(frozen=True)
class Equivalence(Relation):
    """Equal in every attribute. A missing value is a value of its own.

    `bins` first cuts each numeric attribute into that many equal-frequency bins, fixed at creation.
    """

    bins: int | None = None

    partitions = True

    def __post_init__(self) -> None:
        if self.bins is not None:
            if whole(self.bins, "bins", 1) > MOST_BINS:
                raise Error(f"bins is {self.bins}, and the most is {MOST_BINS:,}. Choose fewer, or none.")
            self._set(bins=int(self.bins))

    @property
    def missing_matches_all(self) -> bool:
        return False

    @property
    def bin_count(self) -> int | None:
        return self.bins

    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        return Rule(differs, np.zeros(len(attributes)), 0.0, np.ones(len(attributes)))

    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        return f"{x} <> {y}"
