"""Creates the schema `_rsdb`, and upgrades it from older formats."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

lazy import sqlalchemy
lazy from alembic import command, config, util
lazy from duckdb_sqlalchemy import ConnectionWrapper

from rsdb.db.session import Session
from rsdb.db.sql_text import name
from rsdb.errors import Error, ReadOnlyError
from rsdb.resources import ROOT

FORMAT = "0002"  # The newest revision. Asking Alembic would cost every command a quarter of a second.


def stored_format(session: Session) -> str | None:
    """Return the database's format version, or None if rsdb has never written to it."""
    if not session.rows("catalog/find_format_table", catalog=session.catalog):
        return None
    rows = session.rows(t"SELECT version_num FROM {session.catalog:name}._rsdb.alembic_version")
    return rows[0][0] if rows else None


def upgrade(session: Session) -> bool:
    """Bring the schema to the newest format, whole or not at all. Return whether anything changed."""
    found = stored_format(session)
    if found == FORMAT:
        return False
    if found is not None and found > FORMAT:
        raise Error(
            f'Database "{session.catalog}" has rsdb\'s format {found}, and this rsdb knows only up to '
            f"{FORMAT}.\nUpgrade rsdb to open it."
        )
    if session.read_only:
        raise ReadOnlyError(
            f'Database "{session.catalog}" needs rsdb\'s format {FORMAT}, but is open read-only.\n'
            "Run `rsdb migrate` on it, or connect for writing."
        )
    if found is None:
        _create(session)
    else:
        with _in_home_catalog(session), session.transaction():
            _run_alembic(session)
    return True


def _create(session: Session) -> None:
    """Create the newest format directly, which spares a new database the import of Alembic."""
    schema = name(session.catalog, "_rsdb")
    with session.transaction():
        session.run(t"CREATE SCHEMA IF NOT EXISTS {schema}")
        session.run("catalog/create_catalog", schema=schema)
        session.run("catalog/stamp_format", schema=schema, format=FORMAT)


@contextmanager
def _in_home_catalog(session: Session) -> Iterator[None]:
    """Undo a `USE` while the revisions run, because they name no catalog."""
    catalog, search_path = session.rows(t"SELECT current_database(), current_setting('search_path')")[0]
    if catalog == session.catalog:
        yield
        return
    session.run(t"SET search_path = {str(name(session.catalog, 'main'))}")
    try:
        yield
    finally:
        with suppress(Error):  # In an aborted transaction, whose error matters more.
            session.run(t"SET search_path = {search_path}")


def _run_alembic(session: Session) -> None:
    class Borrowed(ConnectionWrapper):
        """Lends the connection to SQLAlchemy, but leaves its transaction to the session."""

        def _leave_alone(self, *_: Any) -> None:
            pass

        begin = commit = rollback = close = _leave_alone

    settings = config.Config()
    settings.set_main_option("script_location", str(ROOT / "migrations").replace("%", "%%"))
    borrowed = Borrowed(session.connection)
    engine = sqlalchemy.create_engine("duckdb://", creator=lambda: borrowed, poolclass=sqlalchemy.NullPool)
    try:
        with engine.begin() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
    except (sqlalchemy.exc.DBAPIError, util.CommandError) as error:
        reason = getattr(error, "orig", error)
        raise Error(f"The database could not be upgraded, and is unchanged: {reason}") from error
