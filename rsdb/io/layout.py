"""Where the table is in a text file: its title, header and footer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rsdb.db.tables import Table
from rsdb.errors import Error, listed, warn
from rsdb.io import dialect
from rsdb.io.dialect import Record
from rsdb.io.notation import ANY_NUMBER, CLOCK, DATE, MARKERS, Notation, decimal_marks
from rsdb.io.options import ReadOptions, flag
from rsdb.io.source import distinct_names, shown

_VALUE = re.compile(f"{ANY_NUMBER.pattern}|{DATE}(?:[ T]{CLOCK}.*)?|(?i:true|false)")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计):?")
_LONGEST_FOOTER = 20


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    header: list[str] | None  # As the file spells it. It repeats where several files were joined.
    start: int  # The number of lines above the first row.
    length: int  # The number of cells in a line. Those beyond the names are empty.
    labels: frozenset[str] | None  # Some values of the first column, unless they are numbers or dates.
    notation: Notation


def find_layout(text: str, name: str, options: ReadOptions, table: Table | None, wanted: Sequence[str] = ()) -> Layout:
    """The layout of a file that starts with `text`, whose rows are meant for `table`, if any."""
    skipped = options.skip or 0
    text = "".join(text.split("\n", skipped)[skipped:])
    delimiter = options.delimiter or dialect.find_delimiter(text)
    rows = dialect.sample(text, delimiter)
    if not rows:
        raise Error(f"There are no rows in {name}: it is empty{' below the lines to skip' * bool(skipped)}.")
    cells = (cell for row in rows for cell in row.cells)
    notation = Notation(options, untyped=True, markers=MARKERS, marks=decimal_marks(cells, delimiter))
    length = dialect.usual_length(rows)
    above = _title_length(rows, length, options) if options.skip is None else 0
    title, rows = rows[:above], rows[above:]
    first = rows[0].cells
    body = [row.cells for row in rows[1:] if len(row.cells) == length and row.cells != first]
    columns = [[cell for cell in column if cell not in notation.missing] for column in zip(*body, strict=True)]
    has_header = options.header
    if has_header is None:
        has_header = _is_header(first, columns, name, notation, table)
    # A row as long as the others may be a sparse header or sparse data, unless values show the header below it.
    doubtful = [row.cells for row in title if len(row.cells) == length]
    if doubtful and not (has_header and any(map(_mostly_values, columns))):
        warn(f"Left out the title of {name}: {shown(delimiter.join(doubtful[0]))}. To keep it, give {flag('skip', 0)}.")
    # Columns with neither a name nor a value come from a delimiter at the end of each line.
    width = max(_extent(cells) for cells in [first, *([] if has_header else body)])
    width = max([width, *(_extent(cells) for cells in body if len(cells) == len(first))])
    if options.names is not None:
        names = list(options.names)
        if not width <= len(names) <= len(first):
            raise Error(f"There are {width} columns in {name}, but {len(names)} names: {listed(names)}.")
    elif has_header:
        names = [cell or f"column{number}" for number, cell in enumerate(first[:width], 1)]
        if table is None and not first[0]:
            warn(
                f'The first column of {name} has no name, and is taken as "column1". If it only numbers '
                f"the rows, give {flag('key', 'column1')}, or a model will compare it."
            )
    else:
        names = _names_by_position(range(width, len(first) + 1), name, table, wanted)
        if options.header is None:
            warn(
                f"The first row of {name} holds values, so its columns are taken as {listed(names, 4)}. "
                f"Name them with {flag('names', ['a', 'b'])}, or give --header or --no-header."
            )
    start = skipped + rows[0].line + (1 + "".join(first).count("\n") if has_header else 0)
    labels = None if columns and _mostly_values(columns[0]) else frozenset(row[0] for row in body[:-1])
    header = first if has_header and width > 1 else None
    return Layout(delimiter, distinct_names(names, name), header, start, length, labels, notation)


def _extent(cells: list[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _mostly_values(cells: list[str]) -> bool:
    """Return whether a column holds numbers, dates or booleans, apart from a footer or a stray cell."""
    return sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= max(1, len(cells) - 1 - len(cells) // 20)


def _title_length(rows: list[Record], length: int, options: ReadOptions) -> int:
    """The number of comments, and of sparse rows that stand above a header."""
    width = max((_extent(row.cells) for row in rows if len(row.cells) == length), default=1)
    comments = 0
    for count, (_, cells) in enumerate(rows):
        if cells[0].startswith(("#", "%")) and len(cells) != length and count == comments:
            comments += 1
        elif width == 1 or _filled(cells) > max(1, width // 2):
            words = [cell for cell in cells if cell and cell not in MARKERS and not _VALUE.fullmatch(cell)]
            is_header = options.header is not False and len(set(words)) == _filled(cells) >= width - 1
            holds_values = any(_VALUE.fullmatch(row.cells[0]) for row in rows[:count])
            return count if is_header and not holds_values and count + 1 < len(rows) else comments
    return 0


def _is_header(first: list[str], columns: list[list[str]], name: str, notation: Notation, table: Table | None) -> bool:
    given = notation.options.names
    if given is not None and [cell.lower() for cell in first] == [name.lower() for name in given]:
        return True
    if table and given is None and 2 * sum(bool(table.find(cell)) for cell in first) >= _filled(first):
        return True
    pairs = list(zip(first, columns, strict=False))
    words = [column for cell, column in pairs if cell not in notation.missing and not _VALUE.fullmatch(cell)]
    values = [cell for cell in first if _VALUE.fullmatch(cell)]
    if sum(map(_mostly_values, words)) > (0 if _are_labels(values) else len(values) // 2):
        return True
    if given is not None:
        return False
    recurring = sum(cell in column for cell, column in pairs)
    holds_values = bool(values) or "?" in first or 2 * recurring > len(first)
    if not table and (_are_labels(values) or (recurring and not holds_values)):
        raise Error(
            f"The first row of {name} may be names or values: {listed(first, 6)}.\n"
            f"Say which with {flag('header', True)} or {flag('header', False)}."
        )
    was_headerless = bool(table and table.find("column1") and table.find("column2"))
    return not (holds_values or was_headerless)


def _are_labels(values: list[str]) -> bool:
    """Whether numbers run like years, or like the names that a data frame makes up."""
    if not all(value.isdecimal() for value in values):
        return False
    years = all(len(value) == 4 and "1900" <= value <= "2100" for value in values)
    steps = {int(after) - int(before) for before, after in pairwise(values)}
    return (years and len(values) > 1 and min(steps) > 0) or (steps == {1} and len(values) > 2)


def _names_by_position(widths: range, name: str, table: Table | None, wanted: Sequence[str]) -> list[str]:
    if table is None:
        return [f"column{number + 1}" for number in range(widths[0])]
    every = [column.name for column in table.columns]
    unnumbered = [c.name for c in table.columns if not (c.default and c.in_primary_key)]
    asked = [column for column in every if column in wanted]
    for names in (every, unnumbered, asked, [column for column in asked if column != table.primary_key]):
        if len(names) in widths:
            return names
    raise Error(
        f'There are {widths[0]} columns and no header in {name}, but table "{table.name}" has '
        f"{listed(unnumbered)}.\nName the file's columns with {flag('names', ['a', 'b'])}."
    )


def without_footer(text: str, layout: Layout, name: str) -> str:
    """Return the end of a file without the notes and totals below its table."""
    count = layout.notation.options.skip_footer
    # Any number of empty rows may follow a footer, so the search starts at the last row that has a value.
    end = text.find("\n", len(text.rstrip(f"{layout.delimiter} \t\n"))) + 1
    lines = text[: end or None].rsplit("\n", 2 * (count or _LONGEST_FOOTER) + 100)
    tail = []
    for index in range(len(lines) > 2 * (count or _LONGEST_FOOTER) + 100, len(lines)):
        tail += [Record(index, row.cells) for row in dialect.records(lines[index], layout.delimiter)]
    if count is None:
        count = _footer_length(tail, lines, layout, name)
        if count:
            warn(
                f"Left out the footer of {name}: {shown(lines[tail[-count].line])}"
                f"{f' and {count - 1} more lines' * (count > 1)}. To keep it, give {flag('skip_footer', 0)}."
            )
    return "\n".join([*lines[: tail[-count:][0].line], ""]) if count and tail else text


def _footer_length(tail: list[Record], lines: list[str], layout: Layout, name: str) -> int:
    width, count = len(layout.names), 0
    gaps = [after.line for before, after in pairwise(tail) if after.line > before.line + 1]
    for line, cells in reversed(tail[1:][-_LONGEST_FOOTER:]):
        label = cells[0]
        if width == 1 or lines[line].count('"') % 2 or label in layout.notation.missing:
            break
        if _VALUE.fullmatch(label) or label in (layout.labels or ()):
            break
        is_apart = layout.labels is None or (len(gaps) == 1 and line >= gaps[0])
        is_cut = line == len(lines) - 1  # No line end follows, so this may be the start of a row.
        if _TOTAL.fullmatch(label) and not is_apart:
            raise Error(
                f"The row {shown(lines[line])} at the end of {name} may be a total.\n"
                f"Leave it out with {flag('skip_footer', count + 1)}, or keep it with --skip-footer {count}."
            )
        is_note = _filled(cells) == 1 or (len(cells) < width and not is_cut)
        is_sentence = len(cells) == 1 and " " in label and not is_cut
        if not (_TOTAL.fullmatch(label) or (is_apart and is_note) or is_sentence):
            break
        count += 1
    return count
