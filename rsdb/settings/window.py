"""Which of a table's rows are a model's objects."""

from dataclasses import dataclass
from datetime import timedelta

from rsdb.arguments import exact, whole
from rsdb.errors import Error


@dataclass(frozen=True)
class Window:
    """The last `rows` rows by `order_by` (default: the key), or those within `duration` of the latest.

    A duration is an interval such as `"7 days"`, a `timedelta`, or a number for a numeric column.
    With neither, a window holds 1,000 rows.
    """

    rows: int | None = None
    order_by: str | None = None
    duration: str | float | timedelta | None = None

    def __post_init__(self) -> None:
        if self.duration is None:
            rows = 1000 if self.rows is None else whole(self.rows, "The window's rows", 1)
            object.__setattr__(self, "rows", rows)
        elif self.rows is not None:
            raise Error("The window has both rows and a duration. Give one of them.")
        elif isinstance(self.duration, timedelta):
            microseconds = self.duration // timedelta(microseconds=1)
            object.__setattr__(self, "duration", f"{microseconds} microseconds")
        elif not isinstance(self.duration, str):
            object.__setattr__(self, "duration", float(exact(self.duration, "The window's duration")))
