"""The errors that rsdb raises on purpose. Each message gives the thing, the reason and the remedy."""

from collections.abc import Iterable


class Error(Exception):
    """rsdb refused a request, or a statement failed. Nothing was changed."""


class UnfitError(Error):
    """A table holds something that a model cannot take. Raised before the model writes anything."""


class ReadOnlyError(Error):
    """A model must catch up, or the format be upgraded, and the connection cannot write."""


class VerificationError(Error):
    """A model's stored state differs from a fresh computation."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names in quotes for a message, cut short where there are many."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest or "none"
