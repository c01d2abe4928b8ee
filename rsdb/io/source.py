"""Every reader returns a `Source`, whose rows are not yet converted to a table's types."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from rsdb.errors import Error, listed
from rsdb.escaping import printable
from rsdb.io.notation import Notation

# Few values stay in Python, which spares a small command the import of Arrow's kernels.
type Values = Sequence[Any] | pa.Array


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows. `locate` says where one of them is, as in `line 7 of "a.csv"`."""

    columns: dict[str, Values]
    size: int
    locate: Callable[[int], str]
    named: Callable[[], Iterable[Iterable[Any]]] | None = None
    """Gives the columns that each row names, if rows may differ in that. An omitted one is NULL in `columns`."""


@dataclass(frozen=True)
class Source:
    """Rows that can be read more than once. `declared` has the SQL types that the source itself states."""

    name: str
    chunks: Callable[[], Iterator[Chunk]]
    notation: Notation
    declared: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ArrivedRows:
    """Some rows of a stream, fitted to their table. `conform` makes the checks that need the database."""

    name: str
    rows: pa.Table
    markers: Sequence[tuple[str, str]]  # Each text column with a text, such as "NA", that was taken for missing.

    def __len__(self) -> int:
        return len(self.rows)


def is_file(rows: object) -> bool:
    """Whether the rows are given as a path, or as `-` for standard input."""
    return isinstance(rows, str | os.PathLike)


def distinct_names(names: Iterable[object], source: str) -> list[str]:
    """The names as text, or an error if SQL could not tell two of them apart."""
    texts = [str(name) for name in names]
    if len({text.lower() for text in texts}) < len(texts):
        counts = Counter(text.lower() for text in texts)
        repeated = dict.fromkeys(text for text in texts if counts[text.lower()] > 1)
        raise Error(f"More than one column of {source} is named {listed(repeated)}. Rename one.")
    return texts


def counted_rows(source: str, before: int = 0) -> Callable[[int], str]:
    return lambda row: f"row {before + row + 1} of {source}"


def numbered_lines(source: str, lines: Sequence[int], unit: str = "line") -> Callable[[int], str]:
    return lambda row: f"{unit} {lines[row]} of {source}"


def shown(value: object, most: int = 60) -> str:
    """A value for a message: short, and with no control characters."""
    text = printable(str(value)[: most + 1])
    text = text if len(text) <= most else text[:most] + "..."
    return f'"{text}"' if isinstance(value, str) else text


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
