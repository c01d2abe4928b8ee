"""The writes of `Model`. They know their keys, so the triggers need to scan nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa

from rsdb import io
from rsdb.change import Change
from rsdb.db import arrow
from rsdb.db.session import FEW_ROWS
from rsdb.db.sql_text import Sql, cells_of, joined, name, one_row
from rsdb.errors import Error, listed
from rsdb.io.fitting import concatenated
from rsdb.maintenance import row_images, stream, windows
from rsdb.maintenance.delta import Delta, prepare
from rsdb.maintenance.row_images import Keys
from rsdb.settings import scale
from rsdb.state import naming, objects, views
from rsdb.state.keys import read_keys
from rsdb.state.model_state import ModelState
from rsdb.triggers.maintainer import Maintainer
from rsdb.triggers.memo import Memo, Write, table_of

_ROWS_IN_A_CHUNK = duckdb.__standard_vector_size__


def write[T](maintainer: Maintainer, model: str, operation: Callable[..., T], *arguments: Any) -> T:
    """Run a method of `Writer` in a transaction, and again if another connection's write comes between."""

    def concerned(memo: Memo) -> list[ModelState]:
        return memo.watchers(None if memo.has_triggers else table_of(memo.state(model).definition))

    given: list[Any] = []
    for attempt in maintainer.session.attempts():
        with attempt, maintainer.before_write(concerned):
            result = operation(Writer(maintainer, model, given), *arguments)
    return result


class Writer:
    def __init__(self, maintainer: Maintainer, model: str, given: list[Any]) -> None:
        """`given` keeps the rows between attempts, because an iterator or a pipe can be read only once."""
        self._maintainer, self._session, self._given = maintainer, maintainer.session, given
        self._state = maintainer.memo.state(model)
        definition = self._state.definition
        if definition.on_view:
            raise Error(
                f'Model "{model}" watches the view "{definition.table}", which cannot be written to.\n'
                "Write to what the view reads; the model follows."
            )
        self._table = maintainer.table(self._state)

    def insert(self, rows: Any, options: io.ReadOptions) -> Change:
        given = self._read_whole_rows(rows, options)
        if len(given) == 0:
            return self._maintainer.updates.report(self._state, self._state.version)
        images = self._insert(given)
        return self._follow(images["id"], images, only_inserts=True)

    def stream(self, rows: Any, options: io.ReadOptions) -> pa.Table:
        """Insert rows, and return each one's regions as of its arrival."""
        state, given = self._state, self._read_whole_rows(rows, options)
        widened = scale.widened(self._session, given, state.definition)
        if widened is not state.definition:  # Do it now, while the rows can still be told from the objects.
            self._maintainer.updates.rebuild(state, self._table, widened)
        parts, start = [], 0
        for retreat in windows.retreats(state, given):
            parts += [self._stream(given[start:retreat]), self._stream_alone(given[retreat : retreat + 1])]
            start = retreat + 1
        last = self._stream(given[start:])
        return pa.concat_tables(part.cast(parts[1].schema) for part in (*parts, last)) if parts else last

    def upsert(self, rows: Any, options: io.ReadOptions) -> Change:
        parts, keys = self._read_partial_rows(rows, options)
        for given in parts:
            self._refuse_incomplete_new_rows(given)
        for given in parts:
            io.number_past_keys(self._session, self._table, given)
            self._merge(given, Sql("WHEN NOT MATCHED THEN INSERT BY NAME"))
        return self._follow(keys)

    def update(self, rows: Any, options: io.ReadOptions) -> Change:
        parts, keys = self._read_partial_rows(rows, options)
        updated = sum(map(self._update, parts))
        return replace(self._follow(keys), updated=updated)

    def delete(self, keys: Any) -> Change:
        keys = self._once(lambda: read_keys(self._state, self._table, keys))
        ((deleted,),) = self._session.rows(
            t"DELETE FROM {self._table.sql} WHERE {row_images.in_source(self._state, keys)}"
        )
        return replace(self._follow(keys, only_deletes=True), deleted=deleted)

    def move(self, add: Any, remove: Any) -> Change:
        state, definition = self._state, self._state.definition
        if definition.decision.type != "BOOLEAN":
            raise Error(
                f'The decision "{definition.decision.name}" is a {definition.decision.type}, so it is no subset to '
                "move objects in and out of.\nUse a BOOLEAN decision, or change classes with update."
            )
        add, remove = self._once(lambda: [read_keys(state, self._table, keys) for keys in (add, remove)])
        moves = {"add": arrow.table(id=add), "remove": arrow.table(id=remove), "key_type": definition.key_type}
        faults = self._session.rows("writes/bad_moves", table=self._table.sql, key=definition.key_sql, **moves)
        if unknown := [key for key, is_known in faults if not is_known]:
            raise Error(
                f'Table "{definition.table}" has no row with {definition.key.name} {listed(unknown)}. Insert it first.'
            )
        if faults:
            raise Error(f"The keys {listed(key for key, _ in faults)} are both added and removed. Choose one move.")
        is_added, is_removed = row_images.in_source(state, add), row_images.in_source(state, remove)
        assignment = t"{definition.decision.name:name} = {is_added}"
        self._session.run(t"UPDATE {self._table.sql} SET {assignment} WHERE {is_added} OR {is_removed}")
        return self._follow(concatenated([moves["add"], moves["remove"]])["id"])

    def _follow(self, keys: Keys, images: pa.Table | Delta | None = None, **kind: bool) -> Change:
        state = self._state
        known = frozendict({} if images is None else {state.id: images})
        told = Write(table_of(state.definition), state.definition.key.name, keys, images=known, **kind)
        return self._maintainer.after_write(Write() if self._maintainer.memo.has_triggers else told)[state.id]

    def _insert(self, given: pa.Table, in_order: bool = False) -> pa.Table:
        """Insert rows into the user's table, and return their images."""
        io.number_past_keys(self._session, self._table, given)
        images = row_images.inserted_sql(self._state.definition)
        rows = one_row(given) or t"FROM {given}"
        insert = t"INSERT INTO {self._table.sql} BY NAME {rows} RETURNING {images}"
        try:
            if in_order and len(given) > _ROWS_IN_A_CHUNK:
                return self._session.arrow_in_order(insert)
            return self._session.small_arrow(insert, len(given) <= FEW_ROWS)
        except Error as error:
            if isinstance(error.__cause__, duckdb.ConstraintException):
                raise Error(
                    f'Table "{self._table.name}" refused the rows. {error}\n'
                    "Correct them; to change rows that are there already, use upsert."
                ) from error
            raise

    def _stream(self, given: pa.Table) -> pa.Table:
        if len(given) == 0:
            return stream.no_regions()
        images = self._insert(given, in_order=True)
        row_images.check_keys(self._state, self._table, images["id"])
        delta = prepare(self._state, images)
        found = stream.regions_on_arrival(self._state, delta)
        self._follow(images["id"], delta, only_inserts=True)
        return found

    def _stream_alone(self, row: pa.Table) -> pa.Table:
        """Stream a row that lets others back into the window, which `regions_on_arrival` does not foresee."""
        state, images = self._state, self._insert(row)
        self._follow(images["id"], images, only_inserts=True)
        return self._session.arrow(
            t"""SELECT * REPLACE (id::{row_images.travel_type(state.definition)} AS id)
            FROM {views.unguarded(state, "regions")} WHERE {objects.has_key(state, images["id"])}
            ORDER BY list_position({naming.targets(state)}::VARCHAR[], class) ASC"""
        )

    def _update(self, given: pa.Table) -> int:
        """A single row needs no join."""
        others = given.drop_columns(self._key)
        if len(given) > 1 or not (cells := cells_of(others)):
            return self._merge(given, Sql(""))
        assignments = joined(
            t"{column:name} = {Sql(cell)}" for column, cell in zip(others.column_names, cells[0], strict=True)
        )
        is_given = row_images.in_source(self._state, given[self._key])
        return self._session.rows(t"UPDATE {self._table.sql} SET {assignments} WHERE {is_given}")[0][0]

    def _merge(self, given: pa.Table, otherwise: Sql) -> int:
        """Update the rows whose keys exist, and return the number of rows written."""
        definition, key = self._state.definition, self._key
        others = [column for column in given.column_names if column != key]
        assignments = joined(t"{column:name} = given.{column:name}" for column in others)
        ((written,),) = self._session.rows(
            "writes/merge",
            table=self._table.sql,
            rows=given,
            key=name(key),
            key_type=definition.key_type,
            collation=Sql('COLLATE "binary"' if definition.key.type == "VARCHAR" else ""),
            update=t"UPDATE SET {assignments}" if others else t"DO NOTHING",
            otherwise=otherwise,
        )
        return written

    def _refuse_incomplete_new_rows(self, given: pa.Table) -> None:
        """A missing value matches anything, so a new row with only a key and a label would neighbour every object."""
        definition, named = self._state.definition, {column.lower() for column in given.column_names}
        if not (omitted := [column.name for column in definition.columns if column.name.lower() not in named]):
            return
        is_given = row_images.in_source(self._state, given[self._key])
        existing = t"SELECT {definition.key_sql} AS id FROM {self._table.sql} WHERE {is_given}"
        keys = t"SELECT id::{definition.key_type} AS id FROM {arrow.table(id=given[self._key])}"
        if new := self._session.rows(t"SELECT id::VARCHAR FROM ({keys}) ANTI JOIN ({existing}) USING (id) LIMIT 1000"):
            raise Error(
                f'Table "{definition.table}" has no row with {self._key} {listed(key for (key,) in new)}, and a new '
                f"one would lack {listed(omitted)}.\n"
                "To change only the rows that exist, use update. To add a row, give every attribute."
            )

    @property
    def _key(self) -> str:
        return self._table.column(self._state.definition.key.name).name

    def _read_whole_rows(self, rows: Any, options: io.ReadOptions) -> pa.Table:
        """A file must have every column without a default, and a program's rows those that the model reads.

        New rows correct nothing, so a blocked model takes none. Rows without the decision are unlabelled.
        """
        definition = self._maintainer.fresh_state(self._state.definition.name).definition
        columns = (c for c in self._table.columns if c.name in definition.watched or io.is_file(rows))
        required = [c.name for c in columns if c.default is None and c.name != definition.decision.name]
        return self._once(lambda: self._conform(io.conform, rows, required, options))

    def _read_partial_rows(self, rows: Any, options: io.ReadOptions) -> tuple[list[pa.Table], Keys]:
        """Return the rows in groups that name the same columns, and all their keys."""
        key, key_type = self._key, self._state.definition.key_type
        parts = list(filter(len, self._once(lambda: self._conform(io.conform_by_columns, rows, [key], options))))
        keys = concatenated([arrow.table(id=part[key]) for part in parts] or [arrow.table(id=pa.nulls(0))])
        repeats = t"FROM {keys} WHERE id IS NOT NULL GROUP BY id::{key_type} HAVING count(*) > 1 LIMIT 1"
        for (repeated,) in self._session.rows(t"SELECT id::{key_type}::VARCHAR {repeats}") if len(keys) > 1 else ():
            raise Error(f"The rows have {key} {repeated} more than once, so it is unclear which to keep. Keep one.")
        return parts, keys["id"]

    def _conform[T](self, read: Callable[..., T], rows: Any, required: list[str], options: io.ReadOptions) -> T:
        definition = self._state.definition
        texts: dict[str, list[str]] = {column.name: [] for column in definition.columns if column.nominal}
        if definition.decision.nominal:
            texts[definition.decision.name] = [each.text for each in self._state.totals.classes]
        return read(self._session, rows, self._table, required=required, options=options, check_spelling=texts)

    def _once[T](self, read: Callable[[], T]) -> T:
        if not self._given:
            self._given.append(read())
        return self._given[0]
