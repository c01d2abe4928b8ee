"""Delimited text. Python's reader defines the result; Arrow's takes the large blocks that are regular."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.csv as arrow_csv

from rsdb.db import arrow
from rsdb.errors import Error
from rsdb.io import dialect, files
from rsdb.io.layout import Layout, without_footer
from rsdb.io.options import SKIPPING, flag
from rsdb.io.source import Chunk, Source, Values, numbered_lines, shown

_ASCII_SPACES = "".join(filter(str.isspace, map(chr, range(128))))


def read(
    opened: Callable[[], AbstractContextManager[io.TextIOBase]], name: str, layout: Layout, unit: str = "line"
) -> Source:
    def chunks() -> Iterator[Chunk]:
        parser = DelimitedParser(name, layout, unit, line=layout.start + 1)
        with opened() as stream:
            for _ in range(layout.start):
                stream.readline()
            for text, is_last in files.blocks(stream):
                yield parser.parse(without_footer(text, layout, name) if is_last else text, is_last)

    return Source(name, chunks, layout.notation)


@dataclass
class DelimitedParser:
    """Takes a text's whole lines, a block at a time. A quoted cell may run on into the next block."""

    name: str
    layout: Layout
    unit: str = "line"
    line: int = 1
    unfinished: str = ""

    def parse(self, text: str, is_last: bool) -> Chunk:
        text, line, self.unfinished = self.unfinished + text, self.line, ""
        if len(text) > files.FEW and (columns := _split_regular(text, self.layout)):
            chunk = Chunk(
                dict(zip(self.layout.names, columns, strict=True)),
                len(columns[0]),
                lambda row: self._split(text, line, is_last)[0].locate(row),
            )
        else:
            chunk, self.unfinished = self._split(text, line, is_last)
        self.line += text.count("\n") - self.unfinished.count("\n")
        return chunk

    def _split(self, text: str, first_line: int, is_last: bool) -> tuple[Chunk, str]:
        names, rows, lines, unfinished = self.layout.names, [], [], ""
        reader, done = dialect.reader(text, self.layout.delimiter, strict=True), 0
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells) and cells != self.layout.header:
                    if len(cells) < len(names) or any(cells[len(names) :]):
                        raise self._ragged(cells, first_line + done)
                    rows.append(cells[: len(names)])
                    lines.append(first_line + done)
                done = reader.line_num
        except csv.Error as error:
            if is_last or "end of data" not in str(error):
                raise Error(
                    f"A quote on {self.unit} {first_line + done} of {self.name} is not closed at the end of "
                    'its cell.\nClose it, and write a quote inside a cell as "". The file may be cut short.'
                ) from error
            unfinished = text.split("\n", done)[-1]
        columns: list[Values] = list(zip(*rows, strict=True)) or [()] * len(names)
        if len(text) > files.FEW:
            columns = [arrow.from_texts(column) for column in columns]
        locate = numbered_lines(self.name, lines, self.unit)
        return Chunk(dict(zip(names, columns, strict=True)), len(rows), locate), unfinished

    def _ragged(self, cells: list[str], line: int) -> Error:
        return Error(
            f"{self.unit.title()} {line} of {self.name} has {len(cells)} cell{'s' * (len(cells) > 1)} where "
            f"the table has {len(self.layout.names)}: {shown(self.layout.delimiter.join(cells))}.\n"
            f"Correct it, or fetch the file again if it is cut short. {SKIPPING} "
            f"Another delimiter is named as in {flag('delimiter', ';')}."
        )


def _split_regular(text: str, layout: Layout) -> list[pa.Array] | None:
    """The columns, unless the block has anything on which Arrow and Python might differ."""
    is_quoted = '"' in text
    if not layout.delimiter.isascii() or (is_quoted and not _is_well_quoted(text, layout.delimiter)):
        return None
    if layout.delimiter == " " and not is_quoted:
        text = re.sub(" {2,}", " ", text.replace("\t", " ")).replace("\n ", "\n").replace(" \n", "\n").strip()
    names = [str(number) for number in range(max(layout.length, len(layout.names)))]
    data = text.encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=is_quoted),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if not len(table):
        return None
    trim = partial(pc.ascii_trim, characters=_ASCII_SPACES) if text.isascii() else pc.utf8_trim_whitespace
    columns = [trim(column.combine_chunks()) for column in table.columns]
    named, unnamed = columns[: len(layout.names)], columns[len(layout.names) :]
    if any(pc.max(pc.binary_length(column)).as_py() for column in unnamed):
        return None
    if _has_row(named, [""] * len(named)) or (layout.header and _has_row(named, layout.header)):
        return None
    return named


def _is_well_quoted(text: str, delimiter: str) -> bool:
    """Whether each quote opens a cell, closes one, or is doubled. Arrow lets a stray one swallow rows."""
    mark = rf"\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\n]{"+" if delimiter == " " else "*"})'
    return pc.match_substring_regex(arrow.from_texts([text]), rf"^{cell}(?:[{mark}\n]{cell})*\n?$")[0].as_py()


def _has_row(columns: list[pa.Array], cells: list[str]) -> bool:
    matches = None
    for column, cell in zip(columns, arrow.from_texts(cells).cast(pa.string()), strict=False):
        equal = pc.equal(column, cell)
        matches = equal if matches is None else pc.and_(matches, equal)
        if not matches.true_count:
            return False
    return True
