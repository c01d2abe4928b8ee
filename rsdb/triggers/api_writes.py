"""Writes that know their keys, so that the triggers need scan nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from rsdb import io as reader
from rsdb.change import Change
from rsdb.db import arrow, tables
from rsdb.db.sql_text import Sql, joined, name
from rsdb.errors import Error, listed
from rsdb.io import ReadOptions
from rsdb.io.fitting import concatenated
from rsdb.maintenance import row_images, stream, windows
from rsdb.maintenance.delta import Delta
from rsdb.settings import scale
from rsdb.settings.create import retyped, table_gone
from rsdb.state import catalog, naming, views
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import FreshnessCheck
from rsdb.triggers.maintainer import Triggers

T = TypeVar("T")
_ROWS_IN_A_CHUNK = duckdb.__standard_vector_size__


def write[T](triggers: Triggers, model: str, work: Callable[[Writer], T]) -> T:
    """One write to a model's table, in a transaction. It may be run again, but reads what it is given only once."""
    given: list[Any] = []
    return triggers.write(lambda: work(Writer(triggers, model, given)))


class Writer:
    def __init__(self, triggers: Triggers, model: str, given: list[Any]) -> None:
        self.triggers, self.session, self._given = triggers, triggers.session, given
        self.states = catalog.states(self.session)
        self.state = catalog.pick(self.states, model)
        definition = self.state.definition
        if definition.on_view:
            raise Error(
                f'Model "{model}" watches the view "{definition.table}", which cannot be written to.\n'
                "Write to what the view reads; the model follows."
            )
        if definition.name in triggers.behind:
            self.table = FreshnessCheck(self.state).table
        else:
            self.table = self._read_table()
        self.is_behind = definition.name in triggers.behind or retyped(definition, self.table) is not definition

    def insert(self, rows: Any, options: ReadOptions) -> Change:
        self._catch_up()
        return self._insert(self._conform_whole(rows, options), None)

    def stream(self, rows: Any, options: ReadOptions) -> pa.Table:
        """Insert, and return each row's regions as of its arrival. That is a read, so the model must be fresh."""
        self.triggers.catch_up(self.state)
        self.is_behind = False
        given = self._conform_whole(rows, options)
        widened = scale.widened(self.session, given, self.state.definition)
        if widened is not self.state.definition:  # Now, while the rows can still be told from the objects.
            self.triggers.rebuild(self.state, self.table, widened)
        parts, start = [], 0
        for retreat in windows.retreats(self.state, given):
            parts += [self._stream(given[start:retreat]), self._stream_alone(given[retreat : retreat + 1])]
            start = retreat + 1
        last = self._stream(given[start:])
        return pa.concat_tables(part.cast(parts[1].schema) for part in (*parts, last)) if parts else last

    def upsert(self, rows: Any, options: ReadOptions) -> Change:
        key = self.table.column(self.state.definition.key.name).name
        parts = self._once(lambda: self._conform(reader.conform_by_columns, rows, [key], options))
        if not parts:
            return self._insert(arrow.table(), None)
        keys = concatenated([arrow.table(id=part[key]) for part in parts])
        for (repeated,) in self.session.rows("writes/repeated_key", keys=keys, key_type=self.state.definition.key_type):
            raise Error(f"The rows have {key} {repeated} more than once, so it is unclear which to keep. Keep one.")
        collation = Sql('COLLATE "binary"' if self.state.definition.key.type == "VARCHAR" else "")
        for given in filter(len, parts):
            reader.number_past_keys(self.session, self.table, given)
            others = [name(column) for column in given.column_names if column != key]
            update = f"UPDATE SET {joined(f'{c} = given.{c}' for c in others)}" if others else "DO NOTHING"
            self.session.run(
                "writes/upsert", rows=given, update=Sql(update), key=name(key), collation=collation, **self._keyed
            )
        return self._follow(keys)

    def delete(self, keys: Any) -> Change:
        keys = self._once(lambda: key_table(self.state, self.table, keys))
        parts = {"keys": keys, "key": self.state.definition.key_sql, **self._keyed}
        ((deleted,),) = self.session.rows("writes/delete", **parts)
        return replace(self._follow(keys, are_gone=True), deleted=deleted)

    def move(self, add: Any, remove: Any) -> Change:
        definition = self.state.definition
        if definition.decision.type != "BOOLEAN":
            raise Error(
                f'The decision "{definition.decision.name}" is a {definition.decision.type}, so it is no subset to '
                "move objects in and out of.\nUse a BOOLEAN decision, or change classes with upsert."
            )
        add, remove = self._once(lambda: [key_table(self.state, self.table, keys) for keys in (add, remove)])
        parts = {"add": add, "remove": remove, "key": definition.key_sql, **self._keyed}
        faults = self.session.rows("writes/bad_moves", **parts)
        if unknown := [key for key, is_known in faults if not is_known]:
            raise Error(
                f'Table "{definition.table}" has no row with {definition.key.name} {listed(unknown)}. Insert it first.'
            )
        if faults:
            raise Error(f"The keys {listed(key for key, _ in faults)} are both added and removed. Choose one move.")
        self.session.run("writes/move", decision=name(definition.decision.name), **parts)
        return self._follow(
            self.session.arrow("writes/moved_keys", travel_type=row_images.travel_type(definition), **parts)
        )

    def _stream(self, given: pa.Table) -> pa.Table:
        found: list[pa.Table] = []
        self._insert(given, lambda delta: found.append(stream.regions_on_arrival(self.state, delta)))
        return found[0] if found else stream.no_regions()

    def _stream_alone(self, row: pa.Table) -> pa.Table:
        """For a row that lets others back into the window, which `regions_on_arrival` does not foresee."""
        state, keys = self.state, []
        self._insert(row, lambda delta: keys.append(delta.keys[:1]))
        return self.session.arrow(
            "reads/regions_of_keys",
            regions=views.unguarded(state, "regions"),
            keys=arrow.table(id=keys[0]),
            key_type=state.definition.key_type,
            travel_type=row_images.travel_type(state.definition),
            targets=naming.targets(state),
        )

    def _read_table(self) -> tables.Table:
        definition = self.state.definition
        try:
            return tables.read_columns(self.session, definition.schema, definition.table, is_view=False)
        except Error as error:
            if isinstance(error.__cause__, duckdb.CatalogException):
                table_gone(definition)
            raise

    def _catch_up(self) -> None:
        """New rows correct nothing, so a model that is behind takes none."""
        if self.is_behind:
            self.triggers.catch_up(self.state)
            self.is_behind = False

    def _once(self, read: Callable[[], T]) -> T:
        """Rows and keys may come from an iterator or a pipe, which a second attempt would find empty."""
        if not self._given:
            self._given.append(read())
        return self._given[0]

    @property
    def _keyed(self) -> dict[str, Sql]:
        return {"table": self.table.sql, "key_type": self.state.definition.key_type}

    def _conform_whole(self, rows: Any, options: ReadOptions) -> pa.Table:
        """A file must have every column without a default; a program, only those that the model reads.

        Rows without the decision are unlabelled.
        """
        definition = self.state.definition
        columns = (c for c in self.table.columns if reader.is_file(rows) or c.name in definition.watched)
        required = [c.name for c in columns if c.default is None and c.name != definition.decision.name]
        return self._once(lambda: self._conform(reader.conform, rows, required, options))

    def _conform(self, read: Callable[..., T], rows: Any, required: list[str], options: ReadOptions) -> T:
        definition = self.state.definition
        texts: dict[str, list[str]] = {column.name: [] for column in definition.columns if column.nominal}
        if definition.decision.nominal:
            texts[definition.decision.name] = [each.text for each in self.state.totals.classes]
        return read(self.session, rows, self.table, required=required, options=options, check_spelling=texts)

    def _insert(self, given: pa.Table, preview: Callable[[Delta], None] | None) -> Change:
        if len(given) == 0:
            return self.triggers.apply(self.state, self.table, given)
        reader.number_past_keys(self.session, self.table, given)
        returning = row_images.inserted_sql(self.state.definition)
        fetch = self.session.arrow_in_order if preview and len(given) > _ROWS_IN_A_CHUNK else self.session.arrow
        try:
            changed = fetch("writes/insert", table=self.table.sql, rows=given, returning=returning)
        except Error as error:
            if isinstance(error.__cause__, duckdb.ConstraintException):
                raise Error(
                    f'Table "{self.table.name}" refused the rows. {error}\n'
                    "Correct them; to change rows that are there already, use upsert."
                ) from error
            raise
        return self._follow(arrow.table(id=changed["id"]), changed, preview)

    def _follow(
        self,
        keys: pa.Table,
        changed: pa.Table | None = None,
        preview: Callable[[Delta], None] | None = None,
        are_gone: bool = False,
    ) -> Change:
        """Fire the triggers of the model, and of every other that the write may concern."""
        triggers, own, is_insert = self.triggers, self.state.definition, changed is not None
        if self.is_behind:
            change = triggers.follow(self.state, keys)
        elif are_gone:
            change = triggers.apply(self.state, self.table, row_images.gone(self.state, keys))
        else:
            row_images.check_keys(self.state, self.table, keys)
            changed = row_images.by_keys(self.state, keys) if changed is None else changed
            change = triggers.apply(self.state, self.table, changed, preview)
        for state in self.states:
            other = state.definition
            shares_table = (other.schema, other.table) == (own.schema, own.table)
            if state is self.state or not (shares_table or other.on_view):
                continue
            shares_keys = shares_table and other.key == own.key
            is_in_step = not self.is_behind and other.name not in triggers.behind
            if shares_keys and is_in_step and retyped(other, self.table) is other:
                triggers.apply(state, self.table, row_images.by_keys(state, keys))
            else:
                triggers.follow(state, keys if shares_keys else None, appended=is_insert)
        return change


def key_table(state: ModelState, table: tables.Table, keys: Any) -> pa.Table:
    """One key or many, as the column `id`."""
    key = table.column(state.definition.key.name).name
    if hasattr(keys, "columns"):
        keys = _key_column(table, key, keys)
    elif isinstance(keys, str | bytes) or not hasattr(keys, "__iter__"):
        keys = [] if keys is None else [keys]
    elif not hasattr(keys, "__array__"):
        keys = [each[0] if isinstance(each, tuple) and len(each) == 1 else each for each in keys]  # As from `execute`.
    if len(keys) == 0:
        return arrow.table(id=pa.nulls(0))
    try:
        return arrow.table(id=reader.conform(state.session, {key: keys}, table, required=[key])[key])
    except Error as error:  # Its advice, to widen the column, is for new rows.
        reason = str(error).partition("\n")[0].replace("of the given rows", "of the keys")
        raise Error(f'{reason}\nGive keys that table "{table.name}" could have.') from error.__cause__


def _key_column(table: tables.Table, key: str, rows: Any) -> Any:
    """Of a frame or a relation: the key, else its only column, else the `id` of a model's own results."""
    rows = rows.to_arrow_table() if isinstance(rows, duckdb.DuckDBPyRelation) else rows
    names = {str(column).lower(): column for column in getattr(rows, "column_names", rows.columns)}
    for candidate in (key.lower(), *(names if len(names) == 1 else [] if table.find("id") else ["id"])):
        if candidate in names:
            return rows[names[candidate]]
    raise Error(
        f'The keys are a table with the columns {listed(names.values())}. Give one column, or name one "{key}".'
    )
