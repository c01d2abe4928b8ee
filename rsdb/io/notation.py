"""How a source writes numbers, dates and missing values as text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rsdb.io.options import ReadOptions, flag

MARKERS = frozenset({"?", "*", "NA"})
# Among numbers or dates these can only mean "missing". In a text column they may be values.
_NOT_A_NUMBER = frozenset({"", "nan", "-nan", "NaN", "Nan", "NAN", "NaT"})
_NOT_AVAILABLE = frozenset({"N/A", "n/a", "#N/A", "na", "<NA>", "null", "NULL"})

# The patterns serve Python's engine and Arrow's alike.
DATE = r"[0-9]{4}(?:-[0-9]{1,2}-[0-9]{1,2}|/[0-9]{1,2}/[0-9]{1,2})"
CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
ZONE = r" ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)"
MOMENT = f"({DATE})(?:[ T]({CLOCK})({ZONE})?)?"
_SPACERS = "'\u00a0\u202f"
_OTHER = {".": ",", ",": "."}


def _whole(mark: str) -> str:
    return rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]}{_SPACERS}][0-9]{{3}})+)"


def _number(mark: str, whole: str = "[0-9]+") -> str:
    fraction = r"\.[0-9]*" if mark == "." else ",[0-9]+"
    return rf"[+-]?(?:(?:{whole}(?:{fraction})?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]{{1,4}})?|(?i:inf|infinity))"


_UNGROUPED = {mark: re.compile(_number(mark)) for mark in _OTHER}
_GROUPED = {mark: re.compile(_number(mark, _whole(mark))) for mark in _OTHER}
ANY_NUMBER = re.compile("|".join(pattern.pattern for pattern in _GROUPED.values()))
_THOUSANDS_OR_FRACTION = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Misfit(Exception):
    """A value cannot be taken as it is. `wider` is a type that would hold it, `remedy` another way out."""

    def __init__(self, reason: str, wider: str | None = "VARCHAR", remedy: str | None = None) -> None:
        self.reason, self.wider, self.remedy = reason, wider, remedy


@dataclass(frozen=True)
class Notation:
    options: ReadOptions
    untyped: bool = False  # Every cell is text, so its looks alone tell its type.
    is_json: bool = False  # The source has types, but none for dates.
    markers: frozenset[str] = frozenset()  # What means "missing", unless the options say otherwise.
    marks: str = "."  # The decimal marks that the source may use, the likelier one first.

    @cached_property
    def missing_text(self) -> frozenset[str]:
        """What means "missing" in a text column."""
        markers = self.markers if self.options.missing is None else frozenset(self.options.missing)
        return markers | {""} if self.untyped else markers

    @cached_property
    def missing(self) -> frozenset[str]:
        """What means "missing" in any other column."""
        words = _NOT_AVAILABLE if self.options.missing is None else frozenset()
        return self.missing_text | _NOT_A_NUMBER | words

    def also_missing(self, text: str) -> str:
        """Return the flag that makes the text mean missing. The flag replaces the defaults, so it lists them too."""
        return flag("missing", [text, *sorted(self.missing_text - {""})])

    @property
    def mark(self) -> str:
        return self.options.decimal or self.marks[0]

    @property
    def integer_pattern(self) -> str:
        return "[+-]?" + (_whole(self.options.decimal) if self.options.decimal else "[0-9]+")

    @property
    def number_pattern(self) -> str:
        """Matches all that looks like a number, even where `number` finds it ambiguous."""
        return (_GROUPED[self.options.decimal] if self.options.decimal else ANY_NUMBER).pattern

    def number(self, text: str) -> str:
        """The number with a decimal point and no grouping."""
        if mark := self.options.decimal:
            if _GROUPED[mark].fullmatch(text):
                return re.sub(f"[{_OTHER[mark]}{_SPACERS}]", "", text).replace(",", ".")
        elif _UNGROUPED[self.mark].fullmatch(text) or self._has_other_mark(text):
            return text.replace(",", ".")
        elif ANY_NUMBER.fullmatch(text):
            remedy = f'Name the decimal mark: {flag("decimal", ",")} or --decimal ".".'
            raise Misfit("may have thousands or a fraction after its separator", None, remedy)
        raise Misfit("is not a number")

    def _has_other_mark(self, text: str) -> bool:
        is_decimal = any(_UNGROUPED[mark].fullmatch(text) for mark in self.marks[1:])
        return is_decimal and not _THOUSANDS_OR_FRACTION.fullmatch(text)

    def reformatted_date(self, text: str) -> str | None:
        """The date in ISO form, if it is written in the format that the options give."""
        if not self.options.date_format:
            return None
        try:
            return datetime.strptime(text, self.options.date_format).isoformat()
        except ValueError, re.error:
            return None


def decimal_marks(cells: Iterable[str], delimiter: str) -> str:
    """The marks that a delimited file may use, by a sample of its cells."""
    if delimiter == ",":
        return "."
    used = {
        (mark, "perhaps" if _THOUSANDS_OR_FRACTION.fullmatch(cell) else "surely")
        for cell in cells
        for mark in _OTHER
        if mark in cell and _UNGROUPED[mark].fullmatch(cell)
    }
    # Semicolons are used in locales where a point groups thousands, so a decimal point needs evidence.
    doubts_point = delimiter == ";" and (".", "perhaps") in used and (".", "surely") not in used
    return ",." if (",", "surely") in used or doubts_point else ".,"
