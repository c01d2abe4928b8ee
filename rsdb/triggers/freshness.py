"""Whether a model is up to date with its table, and whether it could take the rows that are. Nothing is written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import duckdb
import pyarrow as pa

from rsdb.db import tables
from rsdb.db.tables import Table
from rsdb.errors import Error, UnreadableError
from rsdb.maintenance import delta, encoding, row_images
from rsdb.settings.create import retyped, table_gone
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState, Totals


@dataclass
class FreshnessCheck:
    """One scan of a model's table. DuckDB's catalog is asked only if that leaves a doubt."""

    state: ModelState

    @cached_property
    def checksum(self) -> int | None:
        """None if a watched column is gone, or so changed in type that the model's hash does not apply."""
        state = self.state
        try:
            return row_images.checksum(state)
        except Error as error:
            if isinstance(error.__cause__, duckdb.BinderException | duckdb.CatalogException):
                return None
            raise self._explained(error) from error.__cause__

    @cached_property
    def table(self) -> Table:
        definition = self.state.definition
        try:
            table = tables.describe(self.state.session, definition.schema, definition.table)
        except Error as error:
            raise self._explained(error) from error.__cause__
        return table or table_gone(definition)

    @cached_property
    def definition(self) -> Definition:
        """The model's definition for the table as it is now."""
        return retyped(self.state.definition, self.table)

    @property
    def is_retyped(self) -> bool:
        return self.definition is not self.state.definition

    @property
    def is_fresh(self) -> bool:
        """The columns' types are part of each row's hash, so only an empty table can hide a change to them."""
        return self.checksum == self.state.checksum and (self.state.totals.rows > 0 or not self.is_retyped)

    def changed_rows(self, mostly_appended: bool = False) -> pa.Table | None:
        """The rows that account for the checksum. None if there are no such rows, and the model must be rebuilt.

        That happens when another client deleted a key unnoticed, and rsdb then stored it a second time.
        """
        state, table = self.state, self.table
        if self.is_retyped or self.checksum is None:
            return None
        if mostly_appended and (keys := row_images.appended_keys(state, table)):
            row_images.check_keys(state, table, keys)
            if self._accounts_for_all(changed := row_images.by_keys(state, keys)):
                return changed
        changed = row_images.by_hashes(state, table)
        return changed if self._accounts_for_all(changed) else None

    def validate(self, keys: pa.Table | None = None) -> None:
        """Raise what the model would on taking the table's rows, or just those with the keys."""
        if keys is not None:
            trial = replace(self.state, definition=self.definition)
            row_images.check_keys(trial, self.table, keys)
            rows = row_images.new_images(trial, keys)
        elif (rows := self.changed_rows()) is not None:
            trial = self.state
        else:
            trial = replace(self.state, definition=self.definition, totals=Totals())
            rows = row_images.every_row(trial, self.table)
        refuse = encoding.refusal(trial, rows["id"])
        if trial.definition.window:
            delta.check_positions(trial, rows)
        encoding.classes(trial, rows["new_class"], refuse)
        with suppress(encoding.LongNumbers):
            encoding.points(trial, rows, refuse, learn=False)

    def _accounts_for_all(self, changed: pa.Table) -> bool:
        return self.state.checksum + row_images.shift(changed) == self.checksum

    def _explained(self, error: Error) -> Error:
        definition = self.state.definition
        is_views_fault = isinstance(error.__cause__, duckdb.Error) and not isinstance(
            error.__cause__, duckdb.TransactionException | duckdb.ConnectionException | duckdb.InterruptException
        )
        if not (definition.on_view and is_views_fault):
            return error
        return UnreadableError(
            f'Model "{definition.name}" cannot read its view "{definition.table}". {error}\n'
            "Restore or attach what the view reads, or drop the model."
        )
