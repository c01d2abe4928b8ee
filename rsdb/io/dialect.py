"""How lines of delimited text split into cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from rsdb.io.notation import ANY_NUMBER

_DELIMITERS = "\t;|,"
_SAMPLED_ROWS = 200


class Record(NamedTuple):
    """A row that is not empty, and the line on which it starts, from 0."""

    line: int
    cells: list[str]


def reader(text: str, delimiter: str, *, strict: bool) -> Any:
    lines: Iterable[str] = io.StringIO(text)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def records(text: str, delimiter: str) -> Iterator[Record]:
    """Split a sample into rows, as far as that is possible."""
    rows, line = reader(text, delimiter, strict=False), 0
    with suppress(csv.Error):
        for row in rows:
            if any(cells := [cell.strip() for cell in row]):
                yield Record(line, cells)
            line = rows.line_num


def sample(text: str, delimiter: str) -> list[Record]:
    return list(islice(records(text, delimiter), _SAMPLED_ROWS))


def usual_length(rows: list[Record]) -> int:
    """The number of cells that most rows have. Titles and notes have one, and get no vote."""
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts, key=lambda length: (counts[length], length), default=1)


def find_delimiter(text: str) -> str:
    """The delimiter that gives the most rows one length, and then the cleanest cells."""
    scores = {delimiter: _score(text, delimiter) for delimiter in _DELIMITERS if delimiter in text}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores.get(best, (0,))[0] <= 0.5 and _is_spaced(text):
        return " "
    return best


def _score(text: str, delimiter: str) -> tuple[float, float]:
    rows = sample(text, delimiter)
    if (length := usual_length(rows)) == 1:
        return 0, delimiter == ","
    usual = [row.cells for row in rows if len(row.cells) == length]
    cells = [cell for row in usual[:10] for cell in row]
    others = set(_DELIMITERS) - {delimiter}
    clean = sum(others.isdisjoint(cell) or bool(ANY_NUMBER.fullmatch(cell)) for cell in cells)
    return len(usual) / len(rows), clean / len(cells)


def _is_spaced(text: str) -> bool:
    """Return whether the spaces separate columns, and not the words within one column."""
    rows = sample(text, " ")
    length = usual_length(rows)
    usual = [row.cells for row in rows if len(row.cells) == length]
    if length == 1 or len(usual) <= len(rows) / 2:
        return False
    has_numbers = all(any(map(ANY_NUMBER.fullmatch, cells)) for cells in usual[1:])
    return has_numbers or (length > 2 and len(usual) == len(rows))
