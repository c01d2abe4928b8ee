"""What a process keeps in memory about a model. DuckDB's tables stay the only truth.

Every update stores a new random token with the model. A cache is used only while its own token is the
stored one, as the current transaction sees it. So a rollback, a rebuild or another connection's
update empties it. A version number would not do, because after a rollback it is given out again.
"""

import secrets
from dataclasses import dataclass, field
from typing import Any

lazy from rsdb.kernels.point_index import PointIndex

type _Points = PointIndex | None  # A dataclass would import a lazy name that a field uses directly.


def new_token() -> str:
    return secrets.token_hex(8)


@dataclass
class Cache:
    token: str
    searches: int = 0
    """The number of searches that went to DuckDB for want of `points`."""
    points: _Points = None
    """The granules' points, by their ids."""
    words: dict[str, int] = field(default_factory=dict)
    """The codes of some words in the dictionary."""
    reduct: Any = None
    """What `reducts.tracking` keeps. It must update or drop this at every step."""
