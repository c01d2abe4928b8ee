"""Batches of rows from a file, or from a pipe that may never close."""

import codecs
import io
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress

import pyarrow as pa

from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.io import delimited, fitting, formats, json_text, spelling
from rsdb.io.files import File
from rsdb.io.layout import find_layout
from rsdb.io.options import DEFAULTS, ReadOptions
from rsdb.io.source import ArrivedRows

_READ = 1 << 20
_SAMPLED_LINES = 200
_POLL_SECONDS = 0.1


def batches(
    source: str | os.PathLike[str], table: Table, *, size: int, wait: float, options: ReadOptions = DEFAULTS
) -> Iterator[ArrivedRows]:
    """Yield batches of CSV or JSON Lines. A batch ends at `size` rows, or `wait` seconds after its first row.

    A bad line stops the stream. Earlier batches have been yielded; the batch with that line is not.
    After Ctrl-C, the rows that have arrived are yielded, and then the interrupt is raised.
    """
    if size < 1 or not wait >= 0:
        raise Error("A batch needs a size of 1 or more, and a wait of 0 seconds or more.")
    file = File.at(source, options.encoding)
    with closing(_Lines(file)) as lines:
        skipped = options.skip or 0
        while not "".join(lines.waiting[skipped:]).strip() and not lines.ended:
            lines.gather(len(lines.waiting) + 1, wait=float("inf"))
        lines.gather(skipped + min(size, _SAMPLED_LINES), wait)
        sample = "\n".join(lines.waiting[: skipped + _SAMPLED_LINES]) + "\n"
        if not sample.strip():
            lines.raise_any_failure()
            return
        parser: delimited.DelimitedParser | json_text.JsonLinesParser
        if _format(file, sample, options) == "csv":
            layout = find_layout(sample, file.name, options, table)
            lines.take(layout.start)
            parser, notation = delimited.DelimitedParser(file.name, layout, line=layout.start + 1), layout.notation
        else:
            options.refuse_layout(f"{file.name}, whose format is jsonl")
            parser, notation = json_text.JsonLinesParser(file.name, table), json_text.notation(options)
        is_last, seen = False, set[str]()
        while not is_last:
            lines.gather(size, wait)
            text = lines.take(size)
            is_last = lines.ended and not lines.waiting
            chunk = parser.parse(text, is_last and not lines.failure)
            if chunk.size:
                matched = fitting.match_names(chunk.columns, table, file.name)
                rows = fitting.fit_chunk(chunk, matched, table, notation)
                seen.update(name for name in rows.column_names if table.column(name).default is None)
                for name in sorted(seen.difference(rows.column_names)):  # A JSON line may omit what others have.
                    rows = rows.append_column(name, pa.nulls(len(rows)))
                yield ArrivedRows(file.name, rows, spelling.guessed_markers(chunk, matched, notation))
        lines.raise_any_failure()


def _format(file: File, sample: str, options: ReadOptions) -> str:
    file.check_text(sample)
    kind = options.format or ("jsonl" if sample.lstrip().startswith("{") else formats.text_format(sample, ""))
    if kind not in ("csv", "jsonl") or options.skip_footer:
        raise Error(f"A stream is CSV or JSON Lines with no footer, and {file.name} is not. Use insert.")
    return kind


class _Lines:
    """A text's lines as they arrive. A thread reads them, since a read from a pipe has no timeout."""

    def __init__(self, file: File) -> None:
        self.waiting: list[str] = []
        self.ended = False
        self.failure: BaseException | None = None
        self._arrivals: deque[tuple[int, float]] = deque()  # How many lines had arrived by when.
        self._taken = 0
        self._closed = False
        self._queue: queue.Queue[tuple[list[str], float] | Exception | None] = queue.Queue(maxsize=16)
        threading.Thread(target=self._read, args=(file,), daemon=True).start()

    def gather(self, count: int, wait: float) -> None:
        """Return once `count` lines are waiting, the first has waited `wait` seconds, or no more come."""
        while len(self.waiting) < count and not self.ended:
            left = self._arrivals[0][1] + wait - time.monotonic() if self.waiting else _POLL_SECONDS
            try:
                self._receive(self._queue.get(timeout=min(max(left, 0), _POLL_SECONDS)))
            except queue.Empty:
                if left <= 0:
                    return
            except KeyboardInterrupt as interrupt:
                self.ended, self.failure = True, interrupt

    def take(self, count: int) -> str:
        lines = self.waiting[:count]
        del self.waiting[:count]
        self._taken += len(lines)
        while self._arrivals and self._arrivals[0][0] <= self._taken:
            self._arrivals.popleft()
        return "\n".join(lines) + "\n" if lines else ""

    def raise_any_failure(self) -> None:
        if self.failure:
            raise self.failure

    def close(self) -> None:
        self._closed = True

    def _receive(self, item: tuple[list[str], float] | Exception | None) -> None:
        if isinstance(item, tuple):
            self.waiting += item[0]
            self._arrivals.append((self._taken + len(self.waiting), item[1]))
        else:
            self.ended, self.failure = True, item

    def _read(self, file: File) -> None:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(file.codec)(), translate=True)
        try:
            with file.binary() as stream:
                partial_line, data = "", b"."
                while data and not self._closed:
                    data = stream.read1(_READ)
                    *lines, partial_line = (partial_line + decoder.decode(data, final=not data)).split("\n")
                    if lines := lines if data or not partial_line else [*lines, partial_line]:
                        self._send((lines, time.monotonic()))
            self._send(None)
        except Exception as error:
            self._send(error)

    def _send(self, item: tuple[list[str], float] | Exception | None) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._queue.put(item, timeout=_POLL_SECONDS)
