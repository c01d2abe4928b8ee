"""The choices that settle how a file is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from rsdb.arguments import whole
from rsdb.errors import Error, listed

FORMATS = ("csv", "json", "jsonl", "parquet", "xlsx", "arff", "keel")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_LAYOUT = ("header", "names", "delimiter", "skip", "skip_footer")


class ReadingOptions(TypedDict, total=False):
    """The keywords that every call which takes rows passes on to `ReadOptions`."""

    format: str | None
    header: bool | None
    names: Sequence[str] | None
    missing: Sequence[str] | None
    text: Sequence[str] | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    date_format: str | None
    skip: int | None
    skip_footer: int | None
    sheet: str | int | None
    allow_similar: bool


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword argument in Python and a flag on the command line. None means "work it out"."""

    format: str | None = None  # One of FORMATS.
    header: bool | None = None  # Whether a line names the columns.
    names: Sequence[str] | None = None  # The columns' names, in place of any that the file has.
    missing: Sequence[str] | None = None  # The texts that mean "missing". An empty cell always does.
    text: Sequence[str] | None = None  # Columns that a new table keeps as text, whatever they look like.
    encoding: str | None = None  # UTF-8, unless given.
    delimiter: str | None = None  # One character, "tab", or "space" for runs of spaces.
    decimal: str | None = None  # "." or ","; the other one may then group thousands.
    date_format: str | None = None  # For dates that do not start with the year, such as "%d/%m/%Y".
    skip: int | None = None  # The number of lines above the table.
    skip_footer: int | None = None  # The number of lines below it, empty ones aside.
    sheet: str | int | None = None  # A workbook's sheet, by name or by number from 1.
    allow_similar: bool = False  # Take "Yes" for a new value, though the table has "yes".

    def __post_init__(self) -> None:
        for field in ("names", "missing", "text"):
            if (given := getattr(self, field)) is not None:
                texts = [given] if isinstance(given, str | int | float) else given
                object.__setattr__(self, field, tuple(str(text).strip() for text in texts))
        if not isinstance(self.header, bool | None):  # To pandas, 0 means that there is a header.
            raise Error(f"header is {self.header!r}. Give True or False, and skip= for the lines above the table.")
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(self.delimiter, self.delimiter))
            if not isinstance(self.delimiter, str) or len(self.delimiter) != 1 or self.delimiter in '"\r\n':
                raise Error(f'The delimiter is one character, "tab" or "space", not {self.delimiter!r}.')
        if self.format not in (None, *FORMATS):
            raise Error(f'There is no input format "{self.format}". The formats are {listed(FORMATS)}.')
        if self.decimal not in (None, ".", ","):
            raise Error(f'The decimal mark is "." or ",", not "{self.decimal}".')
        for field in ("skip", "skip_footer"):
            if (given := getattr(self, field)) is not None:
                object.__setattr__(self, field, whole(given, field, 0))
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError, TypeError:
                raise Error(f'There is no encoding "{self.encoding}". Try cp1252, gbk or utf-16.') from None

    def refuse_layout(self, source: str, *but: str) -> None:
        """Refuse the options that apply only to delimited text and sheets, so that none is silently ignored."""
        for option in _LAYOUT:
            if option not in but and (given := getattr(self, option)) is not None:
                setting = flag(option, list(given) if option == "names" else given)
                raise Error(f"{setting} does not apply to {source}. Leave it out.")


DEFAULTS = ReadOptions()
SKIPPING = "A title or a footer is left out with --skip N or --skip-footer N (skip=, skip_footer= in Python)."


def flag(option: str, value: object) -> str:
    """An option for a message, as the command line and Python spell it."""
    dashed = option.replace("_", "-")
    if isinstance(value, bool):
        typed = f"--{dashed}" if value else f"--no-{dashed}"
    else:
        text = ",".join(value) if isinstance(value, list) else str(value)
        typed = f"--{dashed} {text}" if text.replace("_", "").isalnum() else f'--{dashed} "{text}"'
    return f"{typed} ({option}={value!r} in Python)"
