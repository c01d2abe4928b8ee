"""A model's calls that write to its table."""

from collections.abc import Callable
from typing import Any

from duckdb import DuckDBPyRelation

from rsdb.change import Change
from rsdb.maintenance import writes
from rsdb.model.handle import Handle
from rsdb.rows import ReadOptions


class Writing(Handle):
    def insert(self, rows: Any, **reading: Any) -> Change:
        with writes.writing(self._triggers, self.name) as writer:
            return writer.insert(rows, ReadOptions(**reading))

    def upsert(self, rows: Any, **reading: Any) -> Change:
        """Update the rows whose keys exist, keeping the columns that `rows` omit; insert the others."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.upsert(rows, ReadOptions(**reading))

    def delete(self, keys: Any) -> Change:
        """Delete rows by key. Unknown keys are ignored; `deleted` tells how many were not."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.delete(keys)

    def move(self, add: Any = (), remove: Any = ()) -> Change:
        """Move objects, by key, into and out of the subset that a boolean decision stands for."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.move(add, remove)

    def stream(self, rows: Any, **reading: Any) -> DuckDBPyRelation:
        """Insert rows in one commit, and return each one's regions as they stood right after it arrived."""
        with writes.writing(self._triggers, self.name) as writer:
            found = self._session.as_relation(writer.stream(rows, ReadOptions(**reading)))
            return found.project(f"* REPLACE (id::{writer.store.definition.key_type} AS id)")

    def on_change(self, callback: Callable[[Change], object]) -> Callable[[Change], object]:
        """Call back with each `Change` that this connection makes or catches up, after its commit."""
        self._triggers.listeners[self.name.lower()].append(callback)
        return callback
