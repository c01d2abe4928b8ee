"""What a user asks of a reduct."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from rsdb.arguments import choice, exact
from rsdb.errors import Error, listed
from rsdb.reducts.measures import MEASURES
from rsdb.settings.definition import Definition


@dataclass(frozen=True)
class Goal:
    """The measure, the share that may be lost, and the attributes that must stay."""

    measure: str
    loss: Fraction
    include: tuple[int, ...]  # In column order.

    @classmethod
    def of(cls, definition: Definition, measure: str, loss: Any, include: Iterable[str] | None = ()) -> Goal:
        choice(measure, "measure", *MEASURES)
        if not 0 <= (share := exact(loss, "loss")) <= 1:
            raise Error(f"loss is {loss}, which is no share. Choose 0 <= loss <= 1, such as 0.02 for 2%.")
        names = include if isinstance(include, Iterable) and not isinstance(include, str) else [include]
        return cls(measure, share, tuple(sorted({_index(definition, name) for name in names if name is not None})))

    @classmethod
    def from_json(cls, definition: Definition, saved: dict[str, Any]) -> Goal:
        if gone := sorted(set(saved["include"]) - set(names_of(definition))):
            raise Error(
                f'Model "{definition.name}" tracks a reduct that must include {listed(gone)}, which would no longer '
                "be an attribute.\nStop tracking it first, with `untrack_reduct` (--untrack)."
            )
        return cls.of(definition, saved["measure"], Fraction(saved["loss"]), saved["include"])

    def to_json(self, definition: Definition) -> dict[str, Any]:
        return {"measure": self.measure, "loss": str(self.loss), "include": names_of(definition, self.include)}

    def allowed(self, whole: int) -> int:
        """Return the most that a sufficient subset loses."""
        return int(self.loss * whole)


def names_of(definition: Definition, subset: Iterable[int] | None = None) -> list[str]:
    attributes = definition.attributes
    return [attributes[index].name for index in (range(len(attributes)) if subset is None else subset)]


def _index(definition: Definition, name: Any) -> int:
    names = names_of(definition)
    for spelt in (str, str.lower):  # In any letter case, as in SQL.
        if spelt(str(name)) in (spellings := list(map(spelt, names))):
            return spellings.index(spelt(str(name)))
    raise Error(f'Model "{definition.name}" has no attribute "{name}" to include. Choose among {listed(names)}.')
