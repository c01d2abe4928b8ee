"""One model's row in the catalog, and the names of its tables. Read afresh for every operation."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, name
from rsdb.settings.definition import Definition


class Class(NamedTuple):
    code: int  # As stored with objects and counts; 0 stands for the unlabelled.
    text: str
    members: int


@dataclass
class Totals:
    """Running totals, which spare every update a scan."""

    rows: int = 0
    objects: int = 0
    granules: int = 0
    pairs: int = 0
    last_granule: int = 0
    words: int = 0
    stores_memberships: bool = True
    classes: list[Class] = field(default_factory=list)  # In order; under dominance, worst first.
    gaps: list[int] = field(default_factory=list)  # The indexed coordinates that have ever been missing.
    reduct: dict[str, Any] | None = None  # The tracked reduct, if there is one: its goal, and what it loses.

    @classmethod
    def from_json(cls, text: str) -> Totals:
        saved = json.loads(text)
        return cls(**saved | {"classes": [Class(*entry) for entry in saved["classes"]]})

    def to_json(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False)


@dataclass
class ModelState:
    session: Session
    id: int
    definition: Definition
    version: int = 0
    checksum: int = 0
    totals: Totals = field(default_factory=Totals)

    @property
    def source(self) -> Sql:
        """The user's table."""
        return name(self.session.catalog, self.definition.schema, self.definition.table)

    def table(self, part: str) -> Sql:
        return name(self.session.catalog, "_rsdb", f"m{self.id}_{part}")

    def view(self, part: str) -> Sql:
        return name(self.session.catalog, self.definition.schema, f"{self.definition.name}_{part}")

    def save(self) -> None:
        """Every update writes this row, so of two at the same time only one can commit."""
        self.session.run(
            "catalog/save_model",
            schema=name(self.session.catalog, "_rsdb"),
            id=self.id,
            version=self.version,
            checksum=self.checksum,
            totals=self.totals.to_json(),
        )

    def redefine(self, definition: Definition) -> None:
        self.definition = definition
        schema = name(self.session.catalog, "_rsdb")
        self.session.run("catalog/save_definition", schema=schema, id=self.id, definition=definition.to_json())
