"""Shows the progress of long work on standard error when that is a terminal.

All work that is under way shares one line, so calls may nest and may come from several threads.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.progress_bar import ProgressBar
lazy from rich.table import Table
lazy from rich.text import Text

from rsdb.escaping import printable

QUIET_SECONDS = 0.5


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Work that ends within `QUIET_SECONDS` shows no bar."""
    task = _ProgressTask(description, total)
    if not (sys.stderr and sys.stderr.isatty()):
        yield task.advance
        return
    _line.add(task)
    try:
        yield task.advance
    finally:
        _line.remove(task)


@dataclass(eq=False)
class _ProgressTask:
    description: str
    total: int | None
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, steps: int) -> None:
        self.done += steps


class _ProgressLine:
    """Shows the running tasks through rich. A timer starts the display, so that quick work never imports rich."""

    def __init__(self) -> None:
        self._tasks: list[_ProgressTask] = []
        self._lock = threading.Lock()
        self._live: Live | None = None

    def add(self, task: _ProgressTask) -> None:
        with self._lock:
            self._tasks.append(task)
            if len(self._tasks) == 1:
                self._timer = threading.Timer(QUIET_SECONDS, self._show)
                self._timer.daemon = True
                self._timer.start()

    def remove(self, task: _ProgressTask) -> None:
        with self._lock:
            self._tasks.remove(task)
            if not self._tasks:
                self._timer.cancel()
                self._timer.join()
                if self._live:
                    self._live.stop()  # This wipes the line before anything else is printed.
                self._live = None

    def _show(self) -> None:
        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._render,
            refresh_per_second=10,
            transient=True,
            redirect_stdout=False,
        )
        self._live.start(refresh=True)

    def _render(self) -> Table:
        now, row = time.monotonic(), Table.grid(padding=(0, 1))
        if slow := [task for task in list(self._tasks) if now - task.began >= QUIET_SECONDS]:
            words = Text(printable(": ".join(task.description for task in slow)), no_wrap=True, overflow="ellipsis")
            row.add_row(words, ProgressBar(slow[-1].total, slow[-1].done, width=20), f"{now - slow[0].began:.0f} s")
        else:
            row.add_row("")  # The display must keep its height, or wiping it would leave an empty line.
        return row


_line = _ProgressLine()
