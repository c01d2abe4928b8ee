"""Stands in for a stored relation whose class the program has not imported, so that other models still open."""

from dataclasses import dataclass
from typing import Any, NoReturn

from rsdb.errors import UnfitError
from rsdb.relations import RELATIONS, Relation


@dataclass(frozen=True)
class MissingRelation(Relation):
    """Raises the same error on every use."""

    model: str
    saved: frozendict[str, Any]

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UnfitError(
            f'Model "{self.model}" uses the relation "{self.saved["name"]}", which this program has not defined.\n'
            "Import the module that defines its class before you use the model, or drop the model."
        )

    rule = penalty_sql = arrange = arrange_decision = refuse
    targets = property(refuse)

    def to_json(self) -> dict[str, Any]:
        return dict(self.saved)


del RELATIONS["missingrelation"]  # No user can choose it.
