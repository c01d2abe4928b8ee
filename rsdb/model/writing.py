"""A model's calls that write to its table."""

from collections.abc import Callable
from typing import Any, TypeVar

from duckdb import DuckDBPyRelation

from rsdb.change import Change
from rsdb.errors import Error
from rsdb.io import ReadOptions
from rsdb.model.handle import Handle
from rsdb.triggers import api_writes

T = TypeVar("T")


class Writing(Handle):
    def insert(self, rows: Any, **reading: Any) -> Change:
        return self._write(lambda writer: writer.insert(rows, ReadOptions(**reading)))

    def upsert(self, rows: Any, **reading: Any) -> Change:
        """Update the rows whose keys exist, keeping the columns that `rows` omit; insert the others."""
        return self._write(lambda writer: writer.upsert(rows, ReadOptions(**reading)))

    def delete(self, keys: Any) -> Change:
        """Delete rows by key. Unknown keys are ignored; `deleted` tells how many were not."""
        return self._write(lambda writer: writer.delete(keys))

    def move(self, add: Any = (), remove: Any = ()) -> Change:
        """Move objects, by key, into and out of the subset that a boolean decision stands for."""
        return self._write(lambda writer: writer.move(add, remove))

    def stream(self, rows: Any, **reading: Any) -> DuckDBPyRelation:
        """Insert rows in one commit, and return each one's regions as they stood right after it arrived."""

        def stream(writer: api_writes.Writer) -> DuckDBPyRelation:
            found = self._session.as_relation(writer.stream(rows, ReadOptions(**reading)))
            return found.project(f"* REPLACE (id::{writer.state.definition.key_type} AS id)")

        return self._write(stream)

    def on_change(self, callback: Callable[[Change], object]) -> Callable[[Change], object]:
        """Call back with each `Change` that this database makes or catches up, after its commit.

        If a callback raises, the write stays, the other callbacks run, and then the exception is passed on.
        """
        if not callable(callback):
            raise Error(f"The callback is {callback!r}. Give a function that takes a Change.")
        self._triggers.listeners[self._stored().definition.name.lower()].append(callback)
        return callback

    def _write(self, work: Callable[[api_writes.Writer], T]) -> T:
        return api_writes.write(self._triggers, self.name, work)
