"""What one write did to one model."""

from collections.abc import Callable
from dataclasses import dataclass, field

import duckdb


@dataclass(frozen=True)
class Change:
    """`inserted`, `updated` and `deleted` count the table's rows. An update counts if a watched value changed."""

    model: str
    version: int
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    evicted: int = 0
    """The objects that left the model's window. Their rows stay in the table."""
    _read_flips: Callable[[], duckdb.DuckDBPyRelation] = field(kw_only=True, repr=False, compare=False)

    @property
    def flips(self) -> duckdb.DuckDBPyRelation:
        """This write's rows of the view `_changes`. It is an error once they have expired or been rolled back."""
        return self._read_flips()
