"""Which of a table's rows are a model's objects."""

from dataclasses import dataclass
from datetime import timedelta

from rsdb.arguments import exact, whole
from rsdb.errors import Error


@dataclass(frozen=True)
class Window:
    """Limits a model's objects to the latest rows of its table. With no arguments, it keeps 1,000 rows.

    Args:
        rows: The number of rows to keep.
        order_by: The column that says which rows are the latest. The default is the key.
        duration: Keep the rows that are within this span of the latest one, in place of a number of rows. It is an
            interval such as `"7 days"`, a `timedelta`, or a number for a numeric column.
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
