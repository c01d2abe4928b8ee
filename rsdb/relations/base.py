"""What every relation supplies: a penalty per attribute, as SQL and as a function, and a budget."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rsdb.decimals import exact
from rsdb.errors import Error
from rsdb.kernels.rule import Rule
from rsdb.relations.attribute import Attribute

TIE_RULE = 1 + 1e-9  # So that 0.8 and 0.7 are within 0.1.
FAR = 2.0**200  # Nominal codes are stretched this far apart, which is beyond any radius.


class Span(NamedTuple):
    """A class or a union of classes, as the places `first` to `last` in the ordered classes."""

    name: str
    place: int
    first: int
    last: int
    cone: int = 0


@dataclass(frozen=True)
class Relation(ABC):
    """`y` is in the neighbourhood of `x` when the attributes' penalties sum to no more than a budget."""

    measures_distance: ClassVar[bool] = False
    """Whether numbers are scaled and subtracted. If not, they are only compared, and exactly."""

    partitions: ClassVar[bool] = False
    """Whether only equal objects are related, so that no search is needed."""

    cones: ClassVar[int] = 1
    """2 for a relation that is not symmetric: cone 0 holds the neighbours, cone 1 their converse."""

    @abstractmethod
    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        """The relation on those attributes, for counting."""

    @abstractmethod
    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        """The same penalty in SQL: NULL if either value is."""

    @property
    def missing_matches_all(self) -> bool:
        """If not, a missing value matches only another missing one."""
        return True

    def reach(self, attributes: Sequence[Attribute]) -> np.ndarray | None:
        """How far a neighbour can be in each attribute, or None if no box holds the neighbours."""
        return None

    def strict(self) -> Self:
        """The relation with no allowance for mismatches, under which subsets of attributes are judged."""
        return self

    def named_columns(self) -> list[str]:
        """The columns that the relation's settings mention."""
        return []

    def arrange(self, columns: Sequence[Attribute]) -> tuple[Attribute, ...]:
        """The attributes that the relation makes of the model's columns."""
        return tuple(columns)

    def arrange_decision(self, decision: Attribute) -> Attribute:
        return decision

    def targets(self, classes: dict[int, str]) -> list[Span]:
        """The sets to approximate, given the classes by their places."""
        return [Span(text, place, place, place) for place, text in classes.items()]

    def to_json(self) -> dict[str, Any]:
        settings = {key: "inf" if value == np.inf else value for key, value in asdict(self).items()}
        return {"name": type(self).__name__.lower(), **settings}

    def _set(self, **settings: object) -> None:
        for setting, value in settings.items():
            object.__setattr__(self, setting, value)


def differs(gap: Any, limit: Any) -> Any:
    return abs(gap) > limit


def spacing(attributes: Sequence[Attribute], numeric: float = 1.0) -> np.ndarray:
    """A rule's stretch under which no two nominal values are near."""
    return np.array([FAR if attribute.nominal else numeric for attribute in attributes])


def box(attributes: Sequence[Attribute], radius: float) -> np.ndarray:
    return np.array([0.0 if attribute.nominal else radius * TIE_RULE for attribute in attributes])


def checked_radius(radius: Any) -> float:
    if not 0 <= exact(radius, "The radius") <= 1e50:
        raise Error(f"The radius is {radius}, which is out of range. Choose one from 0 to 1e50.")
    return float(str(radius)) if isinstance(radius, np.floating) else float(radius)
