"""Refusing a database that a forked process has inherited.

A child inherits its parent's open DuckDB instance, but not the file's lock. DuckDB would hand that
instance to the child's own `connect`, and each process would then overwrite the other's commits.
"""

import os
from contextlib import suppress

from rsdb.errors import Error

_inherited: dict[int, tuple[int, int]] = {}


def refuse_inherited(path: str) -> None:
    """Raise if this process has the file open only because its parent had."""
    try:
        file = _identity(os.stat(path))
    except OSError, ValueError:
        return
    for descriptor, opened in _open_files().items():
        if opened == file and (_inherited.get(descriptor) == file or _is_locked_by_another(descriptor)):
            raise fork_error(path)


def fork_error(database: str) -> Error:
    return Error(
        f'Database "{database}" was open when this process was forked, so its writes here would be lost.\n'
        'Close it before the fork, or start the process with the method "spawn" or "forkserver".'
    )


def _is_locked_by_another(descriptor: int) -> bool:
    """This finds a fork that happened before rsdb was imported."""
    try:
        os.lockf(descriptor, os.F_TEST, 0)
    except PermissionError, BlockingIOError:
        return True
    return False


def _open_files() -> dict[int, tuple[int, int]]:
    found = {}
    with suppress(OSError):  # Windows has neither this folder nor forks.
        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                found[descriptor] = _identity(os.fstat(descriptor))
    return found


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.update(_open_files()))
