"""The choices that settle how a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword argument in Python and a flag on the command line. None means "work it out"."""

    format: str | None = None  # csv, json, jsonl, parquet, xlsx, arff or keel
    header: bool | None = None  # Whether a line names the columns.
    names: Sequence[str] | None = None  # The columns' names. With header=True they replace the file's own.
    missing: Sequence[str] | None = None  # The texts that mean "missing". An empty cell always does.
    encoding: str | None = None  # UTF-8, unless given.
    delimiter: str | None = None  # One character, "tab", or "space" for runs of spaces.
    decimal: str | None = None  # "." or ","
    date_format: str | None = None  # For dates that are not year first, such as "%d/%m/%Y".
    skip: int | None = None  # The number of lines above the table.
    skip_footer: int | None = None  # The number of lines below it, empty ones aside.
    sheet: str | None = None  # A workbook's sheet, by name or by number from 1.
    allow_similar: bool = False  # Take "Yes " for a new value, though the table has "yes".


DEFAULTS = ReadOptions()
