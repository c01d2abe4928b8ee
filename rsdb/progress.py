"""Progress of long work, on standard error when that is a terminal.

All work that is under way shares one line, so calls may nest and may come from several threads.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

QUIET_SECONDS = 0.5


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Work that ends quickly shows none, and imports none."""
    task = _Task(description, total)
    if not (sys.stderr and sys.stderr.isatty()):
        yield task.advance
        return
    _line.add(task)
    try:
        yield task.advance
    finally:
        _line.remove(task)


@dataclass(eq=False)
class _Task:
    description: str
    total: int | None
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, steps: int) -> None:
        self.done += steps


class _Line:
    """Painted by a thread of its own, from the first task's start to the last one's end."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._lock = threading.Lock()

    def add(self, task: _Task) -> None:
        with self._lock:
            self._tasks.append(task)
            if len(self._tasks) == 1:
                self._finished = threading.Event()
                self._painter = threading.Thread(target=self._paint, daemon=True)
                self._painter.start()

    def remove(self, task: _Task) -> None:
        with self._lock:
            self._tasks.remove(task)
            if not self._tasks:
                self._finished.set()
                self._painter.join()  # The line is wiped before anything else is printed.

    def _paint(self) -> None:
        if self._finished.wait(QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        with Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False) as live:
            while not self._finished.wait(0.1):
                now = time.monotonic()
                if slow := [task for task in list(self._tasks) if now - task.began >= QUIET_SECONDS]:
                    words = "".join(filter(str.isprintable, ": ".join(task.description for task in slow)))
                    bar = ProgressBar(slow[-1].total, slow[-1].done, width=20)
                    row = Table.grid(padding=(0, 1))
                    row.add_row(Text(words, no_wrap=True, overflow="ellipsis"), bar, f"{now - slow[0].began:.0f} s")
                    live.update(row, refresh=True)


_line = _Line()
