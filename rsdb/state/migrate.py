"""The format version of the schema `_rsdb`, and upgrading to it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rsdb.db.session import Session
from rsdb.db.sql_text import name
from rsdb.errors import Error, ReadOnlyError
from rsdb.resources import ROOT

FORMAT = "0001"  # The newest revision. Asking Alembic would cost every command a quarter of a second.
_FIRST_FORMAT = "0001"


def stored_format(session: Session) -> str | None:
    """The database's format version, or None if rsdb has never written to it."""
    if not session.rows("catalog/find_format_table", catalog=session.catalog):
        return None
    rows = session.rows("catalog/read_format", schema=name(session.catalog, "_rsdb"))
    return rows[0][0] if rows else None


def check_format(session: Session) -> bool:
    """Refuse a newer format, and upgrade an older one. Says whether there is any."""
    found = stored_format(session)
    if found is not None and found != FORMAT:
        upgrade(session)
    return found is not None


def upgrade(session: Session) -> bool:
    """Bring the schema to the newest format, whole or not at all. Says whether there was anything to do."""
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
    with _at_home(session), session.transaction():
        if found is None:
            schema = name(session.catalog, "_rsdb")
            session.run("catalog/create_schema", schema=schema)
            session.run("catalog/first_format", schema=schema)
            session.run("catalog/stamp_format", schema=schema, format=_FIRST_FORMAT)
        if FORMAT != _FIRST_FORMAT:
            _run_alembic(session)
    return True


@contextmanager
def _at_home(session: Session) -> Iterator[None]:
    """The revisions name no catalog, so undo a `USE` while they run."""
    catalog, search_path = session.rows("catalog/search_path")[0]
    if catalog == session.catalog:
        yield
        return
    session.run("catalog/set_search_path", path=str(name(session.catalog, "main")))
    try:
        yield
    finally:
        with suppress(Error):  # In an aborted transaction, whose error matters more.
            session.run("catalog/set_search_path", path=search_path)


def _run_alembic(session: Session) -> None:
    import sqlalchemy
    from alembic import command, config, util
    from duckdb_sqlalchemy import ConnectionWrapper

    class Borrowed(ConnectionWrapper):
        """The session keeps both its connection and its transaction."""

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
