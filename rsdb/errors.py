"""The errors that rsdb raises on purpose. Each message gives the thing, the reason and the remedy."""

from collections.abc import Iterable


class Error(Exception):
    """rsdb refused a request, or a statement failed. Nothing was changed."""


class UnfitError(Error):
    """A table holds something that a model cannot take. Raised before the model writes anything."""


class UnreadableError(UnfitError):
    """The view that a model watches fails, as when a file is lost. Even trying it can abort a transaction."""


class ReadOnlyError(Error):
    """A model must catch up, or the format be upgraded, and the connection cannot write."""


class ConflictError(Error):
    """Another process, connection or thread was writing, for longer than the timeout. Trying again may work."""


class VerificationError(Error):
    """A model's stored state differs from a fresh computation."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names in quotes for a message, cut short where there are many."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest or "none"
