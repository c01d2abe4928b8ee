"""One model's row in the table `models`, and the names of its other tables."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rsdb.db.batch import Batch
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, name
from rsdb.settings.definition import Definition
from rsdb.state.cache import Cache, new_token


class Class(NamedTuple):
    code: int  # Objects and counts are stored with it. 0 stands for the unlabelled.
    text: str
    members: int


@dataclass
class Totals:
    """Running totals, which spare updates and small reads a scan."""

    rows: int = 0
    objects: int = 0
    granules: int = 0
    pairs: int = 0
    last_granule: int = 0
    words: int = 0
    classes: list[Class] = field(default_factory=list)
    """They are in order, which under dominance is worst first."""
    regions: list[list[int]] = field(default_factory=list)
    """For each target in order: its members, and the objects in its POS, BND and NEG."""
    certain: int = 0
    without_evidence: int = 0
    """The objects that are in BND of every class because they have no labelled neighbour."""
    count_rows: int = 0
    """The rows of the counts table,"""
    compacted_count_rows: int = 0
    """and how many there were when it last had one row for each cell."""
    stores_memberships: bool = True
    membership_rows: int = 0
    gaps: list[int] = field(default_factory=list)
    """The indexed coordinates that have ever been missing."""
    reduct: dict[str, Any] | None = None
    """The tracked reduct, if there is one: its goal, and what it loses."""
    token: str = field(default_factory=new_token)
    """It changes with every update, and tells whether a cache is current."""
    is_migrated: bool = False
    """Whether a migration has left the region totals and the views for the next refresh to make."""

    @property
    def labelled(self) -> int:
        return sum(entry.members for entry in self.classes)

    @classmethod
    def from_json(cls, text: str) -> Totals:
        saved = json.loads(text)
        return cls(**saved | {"classes": [Class(*entry) for entry in saved["classes"]]})

    def to_json(self) -> str:
        return json.dumps(vars(self), ensure_ascii=False, separators=(",", ":"))


@dataclass
class ModelState:
    session: Session
    id: int
    """No other model of the database has ever had it."""
    definition: Definition
    version: int = 0
    checksum: int = 0
    totals: Totals = field(default_factory=Totals)

    @property
    def source(self) -> Sql:
        """The user's table."""
        return name(self.session.catalog, self.definition.schema, self.definition.table)

    @property
    def cache(self) -> Cache:
        """What this session keeps in memory about the model. It is emptied first if it is not current."""
        caches = self.session.caches
        if self.id not in caches or caches[self.id].token != self.totals.token:
            caches[self.id] = Cache(self.totals.token)
        return caches[self.id]

    def renew_token(self) -> None:
        """Call this before changing the cache. Unless the transaction commits, the cache is then no longer current."""
        cache = self.cache
        cache.token = self.totals.token = new_token()

    def table(self, part: str) -> Sql:
        return name(self.session.catalog, "_rsdb", f"m{self.id}_{part}")

    def view(self, part: str) -> Sql:
        return name(self.session.catalog, self.definition.schema, f"{self.definition.name}_{part}")

    def save(self, batch: Batch | None = None) -> None:
        """Write this row, along with a batch. Every update does, so of two at once only one can commit."""
        batch, models = batch or Batch(self.session), models_table(self.session)
        changes = t"version = {self.version}, checksum = {self.checksum}, totals = {self.totals.to_json()}"
        batch.add(models, t"UPDATE {models} SET {changes} WHERE id = {self.id}")
        batch.run()

    def redefine(self, definition: Definition) -> None:
        self.definition, models = definition, models_table(self.session)
        self.session.run(t"UPDATE {models} SET definition = {definition.to_json()} WHERE id = {self.id}")


def models_table(session: Session) -> Sql:
    return name(session.catalog, "_rsdb", "models")
