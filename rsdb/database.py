"""A DuckDB database with its models."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import duckdb

from rsdb import rows as reader
from rsdb.change import Change
from rsdb.definition import fitting
from rsdb.errors import Error
from rsdb.maintenance import building, statements
from rsdb.maintenance.triggers import Triggers
from rsdb.model import Model
from rsdb.state import catalog, naming, schema
from rsdb.storage import tables
from rsdb.storage.session import Session


def connect(database: Any = ":memory:", *, read_only: bool = False) -> "Database":
    """Open a DuckDB file or `":memory:"`, or use a DuckDB connection, which stays the caller's to close."""
    if isinstance(database, duckdb.DuckDBPyConnection):
        return Database(Session(database), owns_connection=False)
    try:
        connection = duckdb.connect(os.fspath(database), read_only=read_only)
    except duckdb.Error as error:
        raise Error(f'"{database}" cannot be opened as a DuckDB database. {error}') from error
    try:
        return Database(Session(connection), owns_connection=True)
    except BaseException:
        connection.close()
        raise


class Database:
    """Made by `rsdb.connect`. Every write through it updates the models in the same transaction."""

    def __init__(self, session: Session, owns_connection: bool) -> None:
        self._session, self._owns_connection = session, owns_connection
        self._triggers = Triggers(session)
        schema.check_format(session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """An open transaction is rolled back."""
        if self._session.in_transaction:
            self._session.rollback()
        if self._owns_connection:
            self._session.connection.close()

    def load(self, table: str, rows: Any, key: str | None = None, **reading: Any) -> int:
        """Make a new table of a file or of rows, and return their number.

        `key` (default `id`) becomes the primary key. If there is no such column, it numbers the rows.
        """
        with self._session.transaction():
            return reader.load(self._session, table, rows, key, reader.ReadOptions(**reading))

    def create_model(self, table: str, decision: str, **options: Any) -> Model:
        """Watch a table or view, whose column `decision` holds the class.

        The options are `name`, `key`, `attributes`, `exclude`, `nominal`, `numeric`, `scale`, `ranges`,
        `relation`, `thresholds`, `class_thresholds`, `window`, `max_stored_pairs` and `keep_changes`.
        """
        session, settings = self._session, fitting.Options.of(decision, options)
        with session.transaction():
            watched = tables.require(session, table)
            definition = fitting.define(session, watched, settings)
            store = catalog.add(session, definition)
            if settings.class_thresholds:
                definition = naming.with_class_thresholds(store, definition, settings.class_thresholds)
            building.build(store, watched, definition)
        return Model(self._triggers, definition.name)

    def model(self, name: str) -> Model:
        return Model(self._triggers, catalog.find(self._session, name).definition.name)

    def models(self) -> list[str]:
        """The models' names, sorted."""
        return sorted(store.definition.name for store in catalog.stores(self._session))

    def drop_model(self, name: str) -> None:
        """Remove a model and its views. Its table stays."""
        with self._session.transaction():
            store = catalog.find(self._session, name)
            catalog.remove(store)
            self._session.after_commit(lambda: self._triggers.forget(store.definition.name))

    def execute(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        """Run any SQL, and return the rows of its last statement, to which `parameters` also go."""
        connection = self._session.connection
        rows = statements.run_script(self._triggers, sql, lambda last: connection.execute(last, parameters).fetchall())
        return rows or []

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """Like `execute`, but the result is a relation; `None` if the last statement has no result."""
        return statements.run_script(self._triggers, query, self._session.connection.sql)  # type: ignore[return-value]

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Commit all writes in the block together, or none. Reads inside it see its writes."""
        self._triggers.look_around(again=False)
        with self._session.transaction():
            yield self

    def refresh(self, model: str | None = None) -> list[Change]:
        """Apply other clients' writes, to one model or to all. A model that cannot take them raises, last."""
        stores = catalog.stores(self._session)
        changes, errors = [], []
        for store in stores if model is None else [catalog.pick(stores, model)]:
            try:
                changes.append(self._triggers.catch_up(store))
            except Error as error:
                errors.append(error)
        if errors:
            raise errors[0] if len(errors) == 1 else Error("\n".join(map(str, errors)))
        return changes

    def migrate(self) -> str:
        """Install or upgrade the schema `_rsdb`, and return its format version. Connecting upgrades too."""
        schema.upgrade(self._session)
        return schema.FORMAT
