"""A DuckDB database with its models."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import duckdb

from rsdb import io as reader
from rsdb.change import Change
from rsdb.db import opening, tables
from rsdb.db.locking import taking_turns
from rsdb.db.session import TIMEOUT, Session
from rsdb.errors import Error, ReadOnlyError, UnfitError
from rsdb.kernels.cluster import connected
from rsdb.maintenance import building
from rsdb.model import Model
from rsdb.settings import create
from rsdb.state import catalog, migrate, naming
from rsdb.triggers import raw_sql
from rsdb.triggers.freshness import FreshnessCheck
from rsdb.triggers.maintainer import Triggers


def connect(
    database: Any = ":memory:", *, read_only: bool = False, timeout: float = TIMEOUT, cluster: Any = None
) -> Database:
    """Open a DuckDB file or `":memory:"`, or use a DuckDB connection or a SQLAlchemy engine, which stay the caller's.

    `timeout` is how many seconds to wait for another process's lock, or another connection's transaction.
    `cluster` is the address of a Dask scheduler (or a Dask client), whose workers then do the large counts.
    """
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout >= 0:
        raise Error(f"timeout is {timeout!r}. Give a number of seconds, 0 or more.")
    with ExitStack() as closing:
        workers = None if cluster is None else closing.enter_context(connected(cluster))
        is_engine = type(database).__module__.startswith("sqlalchemy.") and hasattr(database, "raw_connection")
        if is_engine:
            from rsdb.triggers import sqlalchemy_events

            connection = closing.enter_context(sqlalchemy_events.own_connection(database))
        elif isinstance(database, duckdb.DuckDBPyConnection):
            connection = database
        elif isinstance(database, str | os.PathLike):
            connection = closing.enter_context(opening.open_file(database, read_only, timeout))
        else:
            raise Error(f"The database is {database!r}. Give a path, a DuckDB connection or a SQLAlchemy engine.")
        session = Session(connection, is_lent=connection is database, timeout=timeout)
        session.read_only |= read_only
        session.cluster = workers
        closing.callback(session.close)
        migrate.check_format(session)
        triggers = Triggers(session)
        if is_engine and not read_only:
            closing.callback(sqlalchemy_events.EngineTriggers(database, triggers).remove)
        return Database(triggers, closing.pop_all())


@taking_turns
class Database:
    """Made by `rsdb.connect`. Every write through it updates the models in the same transaction."""

    def __init__(self, triggers: Triggers, closing: ExitStack) -> None:
        self._session, self._triggers, self._closing = triggers.session, triggers, closing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Roll back a transaction that was begun through rsdb, and close only what rsdb opened."""
        self._closing.close()

    def load(self, table: str, rows: Any, key: str | None = None, **reading: Any) -> int:
        """Make a new table of a file or of rows, and return their number.

        `key` (default `id`) becomes the primary key. If there is no such column, it numbers the rows.
        """
        self._session.require_writable()
        with self._session.transaction():
            return reader.load(self._session, table, rows, key, reader.ReadOptions(**reading))

    def create_model(self, table: str, decision: str, **options: Any) -> Model:
        """Watch a table or view, whose column `decision` holds the class.

        The options are `name`, `key`, `attributes`, `exclude`, `nominal`, `numeric`, `scale`, `ranges`,
        `relation`, `thresholds`, `class_thresholds`, `window`, `max_stored_pairs` and `keep_changes`.
        """
        session, settings = self._session, create.Options.of(decision, options)
        session.require_writable()
        with session.transaction():
            watched = tables.require(session, table)
            definition = create.define(session, watched, settings)
            state = catalog.add(session, definition)
            if settings.class_thresholds is not None:
                definition = naming.with_class_thresholds(state, definition, settings.class_thresholds)
            building.build(state, watched, definition)
            if watched.is_view and not FreshnessCheck(state).is_fresh:
                raise Error(
                    f'The view "{watched.name}" gave other rows when it was read again, so no model could stay '
                    "current with it.\nTake random() and the like out of it, or copy it into a table."
                )
        self._triggers.behind.pop(definition.name, None)
        return Model(self._triggers, definition.name)

    def model(self, name: str) -> Model:
        return Model(self._triggers, catalog.find(self._session, name).definition.name)

    def models(self) -> list[str]:
        """The models' names, sorted."""
        return sorted(state.definition.name for state in catalog.states(self._session))

    def drop_model(self, name: str) -> None:
        """Remove a model and its views. Its table stays."""

        def work() -> None:
            state = catalog.find(self._session, name)
            catalog.remove(state)
            self._session.after_commit(self._triggers.forgetting(state.definition.name))

        self._session.require_writable()
        self._session.atomically(work)

    def execute(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        """Run any SQL, and return the rows of its last statement, to which `parameters` also go."""
        return raw_sql.run_script(self._triggers, sql, parameters) or []

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """Like `execute`, but the result is a relation; `None` if the last statement has no result."""
        return raw_sql.run_script(self._triggers, query, lazily=True)

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Commit all writes in the block together, or none. Reads inside it see its writes."""
        with self._session.turn():
            self._triggers.look_once()
        with self._session.transaction(for_user=True):
            yield self

    def refresh(self, model: str | None = None) -> list[Change]:
        """Apply other clients' writes, to one model or to all. A model that cannot take them raises, last."""
        states = catalog.states(self._session)
        changes, errors = [], []
        for state in states if model is None else [catalog.pick(states, model)]:
            try:
                changes.append(self._triggers.catch_up(state))
            except (UnfitError, ReadOnlyError) as error:
                errors.append(error)
        if errors:
            kind = ReadOnlyError if any(isinstance(error, ReadOnlyError) for error in errors) else UnfitError
            raise errors[0] if len(errors) == 1 else kind("\n".join(map(str, errors)))
        return changes

    def migrate(self) -> str:
        """Install or upgrade the schema `_rsdb`, and return its format version. Connecting upgrades too."""
        migrate.upgrade(self._session)
        return migrate.FORMAT
