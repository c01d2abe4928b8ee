"""Weka's ARFF and KEEL's variant of it, whose declarations decide what is nominal."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from rsdb.errors import Error
from rsdb.io.files import File
from rsdb.io.notation import Notation
from rsdb.io.options import ReadOptions
from rsdb.io.source import Chunk, Source, distinct_names, numbered_lines, shown

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|([a-z]+)\s*(.*))")
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,%]*)\s*(,|%.*|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MISSING = ("?", "<null>", "")
_TYPES = {"real": "DOUBLE", "numeric": "BIGINT", "integer": "BIGINT", "string": "VARCHAR", "date": ""}
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M"}
_JAVA_DATE |= {"ss": "%S", "SSS": "%f", "Z": "%z", "'T'": "T"}
_CELLS_AT_A_TIME = 500_000


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str  # The narrowest SQL type that it may get.
    levels: dict[str, None] | None = None
    date_format: str | None = None

    def value(self, cell: str) -> str | None:
        if cell in _MISSING:
            return None
        text = _unquoted(cell)
        if self.levels is not None and text not in self.levels:
            raise ValueError(f'{shown(text)} is not among the values declared for "{self.name}"')
        if self.date_format:
            return datetime.strptime(text, self.date_format).isoformat().removesuffix("T00:00:00")
        return text


def read(file: File, options: ReadOptions) -> Source:
    with file.text() as stream:
        attributes = _declarations(_lines(stream), file)
    names = distinct_names((attribute.name for attribute in attributes), file.name)

    def chunks() -> Iterator[Chunk]:
        with file.text() as stream:
            lines = _lines(stream)
            _declarations(lines, file)
            while some := list(islice(lines, _CELLS_AT_A_TIME // len(names) + 1)):
                columns = zip(*(_row(line, number, attributes, file) for number, line in some), strict=True)
                locate = numbered_lines(file.name, [number for number, _ in some])
                yield Chunk(dict(zip(names, columns, strict=True)), len(some), locate)

    declared = {attribute.name: attribute.type for attribute in attributes if attribute.type}
    return Source(file.name, chunks, Notation(options, untyped=True), declared)


def _lines(stream: Iterable[str]) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, stream), 1)
    return ((number, line) for number, line in stripped if line and not line.startswith("%"))


def _declarations(lines: Iterator[tuple[int, str]], file: File) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if line.lower().startswith(("@relation", "@input", "@output")):
            continue
        try:
            attributes.append(_attribute(line))
        except ValueError:
            raise Error(
                f"Line {number} of {file.name} declares no numeric, nominal, string or date attribute: "
                f"{shown(line)}. Correct it."
            ) from None
    raise Error(f"There is no @data line in {file.name}. It may be cut short: fetch it again.")


def _attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.match(line)):
        raise ValueError(line)
    name, levels, kind, detail = _unquoted(match[1]), match[2], (match[3] or "").lower(), match[4]
    if levels is not None:
        return _Attribute(name, "VARCHAR", dict.fromkeys(map(_unquoted, _cells(levels))))
    if kind not in _TYPES:
        raise ValueError(line)
    if kind == "date" and (java := _unquoted(_cells(detail)[0])):
        date_format = re.sub("|".join(_JAVA_DATE), lambda part: _JAVA_DATE[part[0]], java)
        return _Attribute(name, "", date_format=date_format)
    return _Attribute(name, _TYPES[kind])


def _row(line: str, number: int, attributes: list[_Attribute], file: File) -> list[str | None]:
    try:
        cells = _sparse_cells(line, attributes) if line.startswith("{") else _cells(line)
        if len(cells) != len(attributes):
            raise ValueError(f"it has {len(cells)} values for {len(attributes)} attributes")
        return [attribute.value(cell) for attribute, cell in zip(attributes, cells, strict=True)]
    except (ValueError, IndexError) as error:
        raise Error(
            f"Cannot read line {number} of {file.name}: {error}.\n"
            "Correct it, or fetch the file again if it is cut short."
        ) from None


def _cells(line: str) -> list[str]:
    cells = []
    for match in _CELL.finditer(line):
        cells.append(match[1].strip())
        if match[2] != ",":
            break
    return cells


def _sparse_cells(line: str, attributes: list[_Attribute]) -> list[str]:
    """`{2 x, 5 1.5}` gives some values by position. The rest are 0, or the first of their levels."""
    if not line.endswith("}"):
        raise ValueError("its brace is not closed")
    cells = [repr(next(iter(a.levels))) if a.levels else "0" for a in attributes]
    for entry in filter(None, _cells(line[1:-1])):
        position, value = entry.split(maxsplit=1)
        cells[int(position)] = value
    return cells


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    if len(cell) < 2 or cell[-1] != cell[0]:
        raise ValueError(f"the quote in {shown(cell)} is not closed")
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), cell[1:-1]) if "\\" in cell else cell[1:-1]
