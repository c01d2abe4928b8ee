"""Runs `rsdb stream`, which takes rows from a pipe that may never close."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import duckdb
import typer

import rsdb
from rsdb.db.sql_text import render
from rsdb.db.tables import Column, Table
lazy from rsdb.io import ReadOptions, batches

from . import interrupts
from .base import EXPECTED_FAILURES, counted, explained, tell
from .location import Location, ModelLocation, table_name
from .options import Output, ReadingFlags

_IDLE_SECONDS = 0.1


def stream_rows(
    location: ModelLocation, file: str, reading: ReadingFlags, output: Output, size: int, wait: float
) -> None:
    """Insert the file's rows in batches, and write each batch's regions. Say how many rows went in, however it ends."""
    # The regions pass through a scratch database, so that writing them does not keep the file locked.
    with closing(_IdleClosingDatabase(location)) as database, duckdb.connect() as scratch:
        with database.held() as db:
            table = _describe(db, db.model(location.model))
        source = batches(file, table, size=size, wait=wait, options=ReadOptions(**reading.keywords))
        rows, stop = 0, None
        with output.writer() as writer:
            try:
                for batch in source:
                    if writer.closed:
                        raise rsdb.Error("Standard output was closed while rows were still coming.")
                    with database.held() as db:  # Ctrl-C cannot come between the commit, the count and the output.
                        regions = db.model(location.model).stream(batch, allow_similar=reading.allow_similar)
                        rows += len(batch)
                        writer.write(scratch.from_arrow(regions.to_arrow_table()))
            except (*EXPECTED_FAILURES, KeyboardInterrupt) as error:
                if not rows and not interrupts.is_cause_of(error):
                    raise rsdb.Error(f"{explained(error)}\n0 rows went in.") from error
                stop = error  # The committed rows' regions cannot be had again, so the output is still completed.
        if stop is None or interrupts.is_cause_of(stop):
            tell(f"{'Interrupted. ' if stop else ''}{counted(rows, 'row')} went in.")
            raise typer.Exit(interrupts.STATUS if stop else 0)
        raise rsdb.Error(f"{explained(stop)}\n{counted(rows, 'row')} went in before that, for good. No later row did.")


def _describe(db: rsdb.Database, model: rsdb.Model) -> Table:
    """Return the model's table, whose columns tell the reader how to parse each batch."""
    definition, source = model.definition, str(table_name(db, model))
    found = db.execute(
        render(t"SELECT current_database(), name, type, dflt_value, pk FROM pragma_table_info({source})")
    )
    columns = tuple(Column(*row[1:]) for row in found)
    return Table(found[0][0], definition.schema, definition.table, definition.on_view, columns)


class _IdleClosingDatabase:
    """Closes the database whenever the pipe is quiet, because an open writer locks out every other process."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._db: rsdb.Database | None = None
        self._timer: threading.Timer | None = None

    @contextmanager
    def held(self) -> Iterator[rsdb.Database]:
        """Open the database if need be. Ctrl-C is deferred until the timer has started, or it could be lost."""
        self._stop_timer()
        self._db = self._db or self._location.writing()
        if self._location.timeout is None:  # Once it runs, a stream waits for other processes without limit.
            self._location = replace(self._location, timeout=math.inf)
        with interrupts.deferred():
            yield self._db
            self._timer = threading.Timer(_IDLE_SECONDS, self._release)
            self._timer.start()

    def close(self) -> None:
        self._stop_timer()
        self._release()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def _release(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
