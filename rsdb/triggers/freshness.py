"""Whether a model is up to date with its table, and whether it could take the rows that are not. Nothing is written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import duckdb
lazy import pyarrow as pa

from rsdb.db import tables
from rsdb.db.tables import Table
from rsdb.errors import Error, OutOfMemoryError, UnfitError, UnreadableError
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState, Totals
from rsdb.triggers.changed_rows import Scan, by_hashes, newest_keys, scan
lazy from rsdb.maintenance import delta, encoding, row_images
lazy from rsdb.maintenance.row_images import Keys
lazy from rsdb.settings.create import retyped, table_gone


class Freshness(Enum):
    FRESH = "The model equals a computation on its table's rows."
    STALE = "The table has changed, and a refresh has yet to be tried."
    BLOCKED = (
        "The table holds something that the model cannot take. It says why when read, and holds up no other model."
    )


class BlockedModel(NamedTuple):
    """Why a model is blocked. While its table and its definition stay as they are, trying again is pointless."""

    error: UnfitError
    checksum: int | None
    definition: Definition

    @property
    def is_unreadable(self) -> bool:
        return isinstance(self.error, UnreadableError)


@dataclass
class FreshnessCheck:
    """One scan of a model's table. DuckDB's catalog is asked only if that leaves a doubt."""

    state: ModelState

    @property
    def checksum(self) -> int | None:
        """It is None if a watched column is gone, or has a type to which the model's hash does not apply."""
        return self._scan and self._scan.checksum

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
        totals = self.state.totals
        return (
            self.checksum == self.state.checksum and not totals.is_migrated and (totals.rows > 0 or not self.is_retyped)
        )

    def freshness(self, blocked: BlockedModel | None) -> Freshness:
        """Classify the model, given why it was last found blocked, if it was."""
        if self.is_fresh:
            return Freshness.FRESH
        is_as_before = blocked and (blocked.checksum, blocked.definition) == (self.checksum, self.state.definition)
        return Freshness.BLOCKED if is_as_before and self.checksum is not None else Freshness.STALE

    def changed_rows(self, likely_keys: Keys | None = None) -> pa.Table | None:
        """Return the images of the rows that account for the checksum, or None if the model must be rebuilt."""
        state, table = self.state, self.table
        if self.is_retyped or self._scan is None:
            return None
        if likely_keys is None:
            likely_keys = newest_keys(state, table, self._scan.rows - state.totals.rows)
        if likely_keys is not None:
            row_images.check_keys(state, table, likely_keys)
            if self._accounts_for_all(images := row_images.by_keys(state, likely_keys)):
                return images
        images = by_hashes(state, table)
        return images if self._accounts_for_all(images) else None

    def validate(self, keys: Keys | None = None) -> None:
        """Raise what the model would raise on taking the table's rows, or just those with the keys."""
        if keys is not None:
            trial = replace(self.state, definition=self.definition)
            row_images.check_keys(trial, self.table, keys)
            rows = row_images.as_new(trial, keys)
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

    @cached_property
    def _scan(self) -> Scan | None:
        try:
            return scan(self.state)
        except Error as error:
            if isinstance(error.__cause__, duckdb.BinderException | duckdb.CatalogException):
                return None
            raise self._explained(error) from error.__cause__

    def _accounts_for_all(self, images: pa.Table) -> bool:
        return self.state.checksum + row_images.checksum_shift(images) == self.checksum

    def _explained(self, error: Error) -> Error:
        definition = self.state.definition
        is_views_fault = isinstance(error.__cause__, duckdb.Error) and not isinstance(
            error.__cause__, duckdb.TransactionException | duckdb.ConnectionException | duckdb.InterruptException
        )
        if not (definition.on_view and is_views_fault) or isinstance(error, OutOfMemoryError):
            return error
        return UnreadableError(
            f'Model "{definition.name}" cannot read its view "{definition.table}". {error}\n'
            "Restore or attach what the view reads, or drop the model."
        )
