"""What a relation approximates: single classes, or under dominance the upward and downward unions of classes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

lazy from rsdb.kernels.tally import LAST_COLUMN


class Target(NamedTuple):
    """A class or a union of classes. Classes go by their index: 1 is the first in order, and 0 the unlabelled."""

    name: str
    class_index: int
    """The class itself, or the one at which the union begins."""
    first: int
    last: int
    """The indexes of the first and last class that it holds."""
    cone: int = 0
    """The cone over which its probability is measured."""


@dataclass(frozen=True)
class Targets(ABC):
    """The kind of sets that a relation approximates."""

    noun: ClassVar[str]
    """What messages call one of them."""

    cones: ClassVar[int]
    """The neighbourhoods that each object has. Cone 0 holds its neighbours, and cone 1 those whose neighbour it is."""

    is_ordered: ClassVar[bool]
    """Whether the classes run from worst to best, so that a target depends on the classes beside it."""

    rejects_on_opposite_cone: bool = False
    """Whether the NEG test takes a target's probability over the other cone."""

    @abstractmethod
    def of(self, classes: Mapping[int, str]) -> list[Target]:
        """Return the targets, given the text of each class by its index."""

    @abstractmethod
    def possible_names(self, texts: Iterable[str]) -> list[str]:
        """Return every name that a target of these classes can have, whatever their order."""

    @abstractmethod
    def holding_each(self, classes: int) -> int:
        """Return how many targets hold each of so many classes. Those of the i-th class begin at the i-th target."""


class SingleClasses(Targets):
    noun, cones, is_ordered = "class", 1, False

    def of(self, classes: Mapping[int, str]) -> list[Target]:
        return [Target(text, index, index, index) for index, text in classes.items()]

    def possible_names(self, texts: Iterable[str]) -> list[str]:
        return list(texts)

    def holding_each(self, classes: int) -> int:
        return 1


class Unions(Targets):
    noun, cones, is_ordered = "union", 2, True

    def of(self, classes: Mapping[int, str]) -> list[Target]:
        indexes = list(classes)
        downward = [Target(f"<={classes[index]}", index, 1, index, cone=1) for index in indexes[:-1]]
        upward = [Target(f">={classes[index]}", index, index, LAST_COLUMN - 1) for index in indexes[1:]]
        return downward + upward

    def possible_names(self, texts: Iterable[str]) -> list[str]:
        return [sign + text for text in texts for sign in ("<=", ">=")]

    def holding_each(self, classes: int) -> int:
        return classes - 1
