"""`rsdb stream`: rows from a pipe that may never close."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

import rsdb
from rsdb.io import ReadOptions, batches

from . import interrupts
from .base import command, counted, tell
from .location import Location
from .options import ModelName, Output, Reading

if TYPE_CHECKING:
    from rsdb.io.write import TableWriter

_IDLE_SECONDS = 0.1


@command("Write")
def stream(
    database: Location,
    model: ModelName,
    reading: Reading,
    output: Output,
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV or JSON Lines. - is standard input.")] = "-",
    batch_size: Annotated[int, typer.Option(metavar="N", min=1, help="Commit after this many rows.")] = 20_000,
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Or once a row has waited so long.")] = 0.25,
) -> None:
    """Insert rows as they come, and print each one's regions as of its arrival. Ctrl-C ends it.

    Example: tail -n +1 -f today.csv | rsdb stream loans.duckdb loans --format jsonl
    """
    # The answers pass through a database of their own, so that they need no hold on the file.
    with closing(_Lease(database)) as lease, rsdb.connect() as scratch:
        with lease.held() as db:
            target = db.model(model)
            table = target._table(target._stored())
            output.writer(db)  # Refuses to overwrite the database.
        source = batches(file, table, size=batch_size, wait=wait, options=ReadOptions(**reading.keywords))
        rows, stop = 0, None
        with output.writer(scratch) as writer:
            try:
                for batch in source:
                    _check_listener(writer)
                    with lease.held() as db:  # Committed, counted and printed as one.
                        regions = db.model(model).stream(batch, allow_similar=reading.allow_similar)
                        rows += len(batch)
                        writer.write(scratch._session.as_relation(regions.to_arrow_table()))
            except (rsdb.Error, OSError, KeyboardInterrupt) as error:
                if not rows and not interrupts.is_cause_of(error):
                    raise rsdb.Error(f"{error}\n0 rows went in.") from error
                stop = error  # The committed rows' regions cannot be had again, so the output is still completed.
        if stop is None or interrupts.is_cause_of(stop):
            tell(f"{'Interrupted. ' if stop else ''}{counted(rows, 'row')} went in.")
            raise typer.Exit(interrupts.STATUS if stop else 0)
        raise rsdb.Error(f"{stop}\n{counted(rows, 'row')} went in before that, for good. No later row did.")


def _check_listener(writer: TableWriter) -> None:
    if writer.closed:
        raise rsdb.Error("Standard output was closed while rows were still coming.")


class _Lease:
    """The database, closed whenever the pipe is quiet: an open writer would lock all other processes out."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._db: rsdb.Database | None = None
        self._timer: threading.Timer | None = None

    @contextmanager
    def held(self) -> Iterator[rsdb.Database]:
        """Ctrl-C waits for the block, and for the timer: a thread that is starting or being freed would lose it."""
        self._stop_timer()
        self._db = self._db or self._location.writing()
        if self._location.timeout is None:  # A running stream outwaits the readers that it has let in.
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
