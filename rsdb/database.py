"""A DuckDB database with its models."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self, Unpack

import duckdb

from rsdb.change import Change
from rsdb.db import opening
from rsdb.db.forks import refuse_inherited
from rsdb.db.session import TIMEOUT, Session, public
from rsdb.errors import Error, ReadOnlyError, UnfitError
from rsdb.model import Model
from rsdb.relations import Relation
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window
from rsdb.state import migrate
from rsdb.triggers.maintainer import Maintainer, every_model, no_model, one_model
lazy from rsdb import io
lazy from rsdb.kernels.cluster import connected
lazy from rsdb.settings import create
lazy from rsdb.triggers import model_changes, raw_sql, sqlalchemy_events


def connect(
    database: Any = ":memory:", *, read_only: bool = False, timeout: float = TIMEOUT, cluster: Any = None
) -> Database:
    """Open a database, and upgrade what rsdb has stored in it if that is in an older format.

    Args:
        database: A file's path, ":memory:", a DuckDB connection or a SQLAlchemy engine. rsdb closes only what it opens.
        read_only: Refuse every write. Other processes can then read the file at the same time.
        timeout: How many seconds to wait for another process's lock, or for another connection's transaction.
        cluster: A Dask scheduler's address or a Dask client, whose workers then do the large counts.

    >>> with rsdb.connect() as db:
    ...     db.execute("SELECT 1 + 1")
    [(2,)]
    """
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout >= 0:
        raise Error(f"timeout is {timeout!r}. Give a number of seconds, 0 or more.")
    with ExitStack() as closing:
        workers = None if cluster is None else closing.enter_context(connected(cluster))
        is_engine = type(database).__module__.startswith("sqlalchemy.") and hasattr(database, "raw_connection")
        if is_engine:
            connection = closing.enter_context(sqlalchemy_events.own_connection(database))
        elif isinstance(database, duckdb.DuckDBPyConnection):
            connection = database
        elif isinstance(database, str | os.PathLike):
            connection = closing.enter_context(opening.open_file(database, read_only, timeout))
        else:
            raise Error(f"The database is {database!r}. Give a path, a DuckDB connection or a SQLAlchemy engine.")
        session = Session(connection, is_lent=connection is database, timeout=timeout)
        if session.path and not session.read_only and not isinstance(database, str | os.PathLike):
            refuse_inherited(session.path)
        session.read_only |= read_only
        session.cluster = workers
        closing.callback(session.close)
        maintainer = Maintainer(session)
        session.call(_upgrade_if_stored, maintainer)
        if is_engine and not read_only:
            closing.enter_context(sqlalchemy_events.attached(database, maintainer))
        return Database(maintainer, closing.pop_all())


def _upgrade_if_stored(maintainer: Maintainer) -> None:
    """A migration leaves each model stale, so the models are refreshed at once for other clients' sake."""
    if migrate.stored_format(maintainer.session) is not None and migrate.upgrade(maintainer.session):
        maintainer.refresh_all()


class Database:
    """An open database, as `rsdb.connect` returns it. Every write through it updates the models in the same commit."""

    def __init__(self, maintainer: Maintainer, closing: ExitStack) -> None:
        self._session, self._maintainer, self._closing = maintainer.session, maintainer, closing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Roll back a transaction that was begun through rsdb, and close only what rsdb opened."""
        if not self._session.is_forked:  # Closing would write to the file of the parent process.
            self._closing.close()

    def interrupt(self) -> None:
        """Ask DuckDB to stop the statements that are running. Call this from another thread."""
        for connection in list(self._session.connections.opened):
            with suppress(duckdb.Error):  # It is closed.
                connection.interrupt()

    @public
    def load(self, table: str, rows: Any, key: str | None = None, **reading: Unpack[io.ReadingOptions]) -> int:
        """Make a new table, and return its number of rows.

        Args:
            table: The new table's name.
            rows: A file's path, a frame, an Arrow table, a DuckDB relation, a list of dicts or a dict of columns.
            key: The column that becomes the primary key, by default `id`. If there is none, it numbers the rows.
            **reading: How to read a file.

        >>> db = rsdb.connect()
        >>> db.load("days", {"sky": ["sun", "rain"], "play": [True, False]})
        2
        >>> db.execute("FROM days")
        [(1, 'sun', True), (2, 'rain', False)]
        """
        with self._maintainer.before_write(no_model):
            return io.load(self._session, table, rows, key, io.ReadOptions(**reading))

    @public
    def create_model(
        self,
        table: str,
        decision: str,
        *,
        name: str | None = None,
        key: str | None = None,
        attributes: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        nominal: Iterable[str] | None = None,
        numeric: Iterable[str] | None = None,
        scale: str | None = None,
        ranges: Mapping[str, Any] | None = None,
        relation: Relation | None = None,
        thresholds: Thresholds | None = None,
        class_thresholds: Mapping[Any, Thresholds] | None = None,
        positive: Any = None,
        min_neighbors: int | str | None = None,
        window: Window | None = None,
        max_stored_pairs: int | None = None,
        keep_changes: int | None = None,
    ) -> Model:
        """Put a model on a table or view, and build it.

        Args:
            table: The table or view to watch, as `schema.table` if it is outside `main`.
            decision: The column that holds the class. A row where it is NULL is unlabelled.
            name: The model's name, with which its views begin. By default it is the table's.
            key: The unique column that tells objects apart. By default it is the primary key, or else `id`.
            attributes: The columns to compare. By default they are all others, except identifiers.
            exclude: Columns to leave out of the attributes.
            nominal: Numeric columns to compare as categories.
            numeric: Text columns to compare as numbers.
            scale: "minmax", the default, scales each number by its column's extremes. "none" keeps raw values.
            ranges: The low and high end to use for some columns, in place of their extremes.
            relation: When two objects are neighbours. The default is `Neighborhood()`.
            thresholds: The probabilities that bound the regions. The default is `Thresholds(1, 0)`.
            class_thresholds: Thresholds for single classes or unions.
            positive: The one of two classes that `thresholds` are for. For a boolean decision it is `True`.
            min_neighbors: The fewest labelled objects on which `decide` judges a row. By default `thresholds` decide.
            window: Keeps only the latest rows as objects.
            max_stored_pairs: The most related pairs to store, by default 1,000,000. Above it they are computed.
            keep_changes: The number of versions that the change feed keeps, by default 100.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "sun", "rain", "rain"], "play": [True, True, True, False]})
        >>> model = db.create_model("days", decision="play")
        >>> model.lower(True), model.boundary(True)
        ([1, 2], [3, 4])
        """
        given = {
            option: value for option, value in locals().items() if option not in ("self", "table") and value is not None
        }
        return Model(self._maintainer, model_changes.create_model(self._maintainer, table, create.Options(**given)))

    @public
    def model(self, name: str) -> Model:
        """Return the model called `name`, in any letter case."""
        return Model(self._maintainer, self._maintainer.stored_state(name).definition.name)

    @public
    def models(self) -> list[str]:
        """Return the models' names, sorted."""
        with self._maintainer.before_read(no_model):
            return sorted(state.definition.name for state in self._maintainer.memo.states.values())

    @public
    def drop_model(self, name: str) -> None:
        """Remove the model called `name`, and its views. Its table stays."""
        model_changes.drop(self._maintainer, name)

    @public
    def execute(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        """Run any SQL, and return the rows of its last statement. The models follow every write.

        Args:
            sql: One statement or several. Outside a transaction, each commits by itself.
            parameters: A list or dict of values for the last statement.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "sun"], "play": [True, False]})
        >>> _ = db.create_model("days", decision="play")
        >>> db.execute("DELETE FROM days WHERE id = ?", [2])
        [(1,)]
        >>> db.execute("SELECT id, region FROM days_regions WHERE class = 'true'")
        [(1, 'POS')]
        """
        return raw_sql.run_script(self._maintainer, sql, parameters) or []

    @public
    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """Run `query` like `execute`, but return a relation, or None if the last statement has no result."""
        return raw_sql.run_script(self._maintainer, query, as_relation=True)

    @contextmanager
    def transaction(self) -> Iterator[Self]:
        """Commit all the writes in a `with` block together, or none of them. Reads inside it see its writes.

        The transaction belongs to the thread or asyncio task that began it.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "rain"], "play": [True, False]})
        >>> model = db.create_model("days", decision="play")
        >>> with db.transaction():
        ...     _ = model.delete([1])
        ...     _ = model.insert([{"id": 3, "sky": "fog", "play": True}])
        >>> model.lower(True)
        [3]
        """
        session = self._session
        if session.call(lambda: session.transactions.current):  # Earlier writes must not pass for this block's own.
            session.call(self._maintainer.follow_pending)
        with session.users_block(lambda: self._maintainer.begin(every_model, is_users=True)):
            yield self

    @public
    def refresh(self, model: str | None = None) -> list[Change]:
        """Apply other clients' writes, and return a `Change` for each model.

        Args:
            model: The one model to refresh. By default all are, and any that cannot take the writes raise at the end.
        """
        concerns, maintainer = every_model if model is None else one_model(model), self._maintainer
        with maintainer.before_read(concerns) as changes:
            states, changed = concerns(maintainer.memo), {change.model: change for change in changes}
            if errors := [
                maintainer.memo.problems[state.id] for state in states if state.id in maintainer.memo.problems
            ]:
                kind = ReadOnlyError if any(isinstance(error, ReadOnlyError) for error in errors) else UnfitError
                raise kind("\n".join(map(str, errors)))
            return [
                changed.get(state.definition.name) or maintainer.updates.report(state, state.version)
                for state in states
            ]

    @public
    def migrate(self) -> str:
        """Install or upgrade the schema `_rsdb`, and return its format version. Connecting upgrades too."""
        migrate.upgrade(self._session)
        return migrate.FORMAT
