"""What every relation supplies: a penalty per attribute, as SQL and as a function, and a budget."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

lazy import numpy as np

from rsdb.arguments import exact
from rsdb.errors import Error
from rsdb.relations.attribute import Attribute
from rsdb.relations.targets import SingleClasses, Targets
lazy from rsdb.kernels.metric import Metric
lazy from rsdb.kernels.rule import FAR, Rule

TIE_RULE = 1 + 1e-9  # So that 0.8 and 0.7 are within 0.1.


RELATIONS: dict[str, type[Relation]] = {}
"""Every relation that has been defined, by the name under which a model stores it."""


@dataclass(frozen=True)
class Relation(ABC):
    """`y` is in the neighbourhood of `x` when the attributes' penalties sum to no more than a budget."""

    measures_distance: ClassVar[bool] = False
    """Whether numbers are scaled and subtracted. If not, they are only compared, and exactly."""

    partitions: ClassVar[bool] = False
    """Whether only equal objects are related, so that no search is needed."""

    def __init_subclass__(cls) -> None:
        RELATIONS[cls.__name__.lower()] = cls

    @abstractmethod
    def rule(self, attributes: Sequence[Attribute]) -> Rule:
        """Return the penalty function, its parameters and the budget, with which the kernels count."""

    @abstractmethod
    def penalty_sql(self, attribute: Attribute, x: str, y: str) -> str:
        """Return the same penalty in SQL, for two values of one attribute. It must be NULL if either value is."""

    @property
    def missing_matches_all(self) -> bool:
        """Whether a missing value matches every value. If not, it matches only another missing one."""
        return True

    def reach(self, attributes: Sequence[Attribute]) -> np.ndarray | None:
        """Return how far a neighbour can be in each attribute, or None if there is no such limit."""
        return None

    def strict(self) -> Self:
        """Return the relation without its allowance for mismatches. Reducts judge subsets of attributes by it."""
        return self

    def named_columns(self) -> list[str]:
        """Return the columns that the relation's settings mention."""
        return []

    def arrange(self, columns: Sequence[Attribute]) -> tuple[Attribute, ...]:
        """Return the attributes that the relation makes of the model's columns, as by ordering or pairing them."""
        return tuple(columns)

    def arrange_decision(self, decision: Attribute) -> Attribute:
        return decision

    @property
    def targets(self) -> Targets:
        """The kind of sets that the relation approximates."""
        return SingleClasses()

    @property
    def bin_count(self) -> int | None:
        """The number of bins into which each numeric attribute is first cut, if any."""
        return None

    def metric(self, attributes: Sequence[Attribute]) -> Metric:
        """Return the distance by which `decide` finds a row's nearest objects, and `explain` ranks them."""
        return Metric(nominal_mask(attributes), 2)

    @property
    def is_ball(self) -> bool:
        """Whether the neighbours are just the objects within the radius by `metric`, so that one search finds both."""
        return False

    @property
    def tunable_radius(self) -> float | None:
        """The setting that widens the neighbourhoods, which `tune` varies. By default it is the field `radius`."""
        return vars(self).get("radius")

    @property
    def picks_radius(self) -> bool:
        """Whether the radius is still to be picked from the data."""
        return vars(self).get("radius", 0) is None

    def with_radius(self, radius: float | None) -> Self:
        """Return the relation at another radius. None asks for one to be picked."""
        return replace(self, **{"radius": radius})

    def radius_metric(self, attributes: Sequence[Attribute]) -> Metric | None:
        """Return the distance that is the least radius at which two points are related, if there is such a distance.

        With it, radii are drawn from the data, and one pass counts the neighbours at all of them.
        """
        return None

    def restricted(self, attributes: Sequence[Attribute]) -> Self:
        """Return the relation without its settings for columns other than these attributes, the decision among them."""
        return self

    def to_json(self) -> dict[str, Any]:
        settings = {key: "inf" if value == np.inf else value for key, value in asdict(self).items()}
        return {"name": type(self).__name__.lower(), **settings}

    def _set(self, **settings: object) -> None:
        for setting, value in settings.items():
            object.__setattr__(self, setting, value)


def differs(gap: Any, limit: Any) -> Any:
    return abs(gap) > limit


def nominal_mask(attributes: Sequence[Attribute]) -> np.ndarray:
    return np.array([attribute.nominal for attribute in attributes])


def least_radius(attributes: Sequence[Attribute], p: float, spared: int = 0) -> Metric:
    """Return a Minkowski distance under which nominal values that differ are beyond every radius."""
    return Metric(nominal_mask(attributes), p, mismatch=FAR, spared=spared, horizon=FAR / 2)


def spacing(attributes: Sequence[Attribute], numeric: float = 1.0) -> np.ndarray:
    """Return a factor for each coordinate, under which different nominal values are far apart."""
    return np.array([FAR if attribute.nominal else numeric for attribute in attributes])


def box(attributes: Sequence[Attribute], radius: float) -> np.ndarray:
    return np.array([0.0 if attribute.nominal else radius * TIE_RULE for attribute in attributes])


def checked_radius(radius: Any) -> float:
    if not 0 <= (written := exact(radius, "The radius")) <= 1e50:
        raise Error(f"The radius is {radius}, which is out of range. Choose one from 0 to 1e50.")
    return float(written)
