"""The errors and warnings that rsdb gives on purpose. Each message gives the thing, the reason and the remedy."""

import sys
import warnings
from collections.abc import Iterable


class Error(Exception):
    """rsdb refused a request, or a statement failed. Nothing was changed."""


class UnfitError(Error):
    """A table holds something that a model cannot take. Raised before the model writes anything."""


class UnreadableError(UnfitError):
    """The view that a model watches fails, as when a file is lost. Even trying it can abort a transaction."""


class ReadOnlyError(Error):
    """The connection cannot write, but the call needs to: for example, to refresh a stale model."""


class ConflictError(Error):
    """Another process, connection, thread or task was writing. Trying again may work."""


class OutOfMemoryError(Error, MemoryError):
    """A call needed more memory than there was."""


class VerificationError(Error):
    """A model's stored state differs from a fresh computation."""


def warn(message: str) -> None:
    """Give a warning that points at the user's call, however deep inside rsdb it arises."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("rsdb", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def listed(names: Iterable[object], most: int = 12) -> str:
    """Return names in quotes for a message, cut short where there are many."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest or "none"
