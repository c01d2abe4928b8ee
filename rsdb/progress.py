"""Progress of long work, on standard error when that is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

QUIET_SECONDS = 0.5


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Work that ends quickly shows none, and imports none."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda steps: None
        return
    done, finished = 0, threading.Event()

    def advance(steps: int) -> None:
        nonlocal done
        done += steps

    def show() -> None:
        if finished.wait(QUIET_SECONDS):
            return
        with _bar() as bar:
            task = bar.add_task(description, total=total)
            while not finished.wait(0.1):
                bar.update(task, completed=done)

    painter = threading.Thread(target=show, daemon=True)
    painter.start()
    try:
        yield advance
    finally:
        finished.set()
        painter.join()


def _bar() -> Any:
    from rich import console
    from rich import progress as bars

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
    terminal = console.Console(stderr=True)
    return bars.Progress(*columns, console=terminal, transient=True, redirect_stdout=False)
