"""JSON documents and JSON Lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.json as arrow_json

from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.io import files, memory
from rsdb.io.files import File
from rsdb.io.notation import Notation
from rsdb.io.options import ReadOptions
from rsdb.io.source import Chunk, Source, distinct_names, numbered_lines
from rsdb.io.values import INTEGER_RANGES

_ARROW_TYPES = dict.fromkeys(INTEGER_RANGES, pa.int64()) | {
    "BOOLEAN": pa.bool_(),
    "FLOAT": pa.float64(),
    "DOUBLE": pa.float64(),
}


def notation(options: ReadOptions) -> Notation:
    return Notation(options, is_json=True)


def read_document(file: File, options: ReadOptions) -> Source:
    with file.text() as stream:
        document = _parsed(stream.read(), file.name, first_line=1)
    if isinstance(document, dict):
        document = _rows_in(document, file.name)
    chunk = memory.chunk_of(document if isinstance(document, list | dict) else [document], file.name)
    return Source(file.name, lambda: iter([chunk]), notation(options))


def _rows_in(document: dict[str, Any], name: str) -> Any:
    """The rows under one key, or in one of pandas' layouts. Any other object is columns, or one row."""
    parts = list(document.values())
    lists = [part for part in parts if isinstance(part, list)]
    if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
        return lists[0]
    if document.keys() - {"index"} == {"columns", "data"} and len(lists) == len(parts):
        names = distinct_names(document["columns"], name)
        if all(isinstance(row, list) and len(row) == len(names) for row in document["data"]):
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
    if not parts or not all(isinstance(part, dict) for part in parts):
        return document
    labels = dict.fromkeys(label for part in parts for label in part)
    numbers_rows = all(map(str.isdecimal, document))
    if numbers_rows == all(map(str.isdecimal, labels)):
        raise Error(
            f"The objects in {name} may be rows or columns.\n"
            'Save it as a list of rows, as pandas does with to_json(orient="records").'
        )
    return (
        parts if numbers_rows else {column: [part.get(label) for label in labels] for column, part in document.items()}
    )


def read_lines(file: File, options: ReadOptions, table: Table | None) -> Source:
    def chunks() -> Iterator[Chunk]:
        parser = JsonLinesParser(file.name, table)
        with file.text() as stream:
            for text, is_last in files.blocks(stream):
                yield parser.parse(text, is_last)

    return Source(file.name, chunks, notation(options))


@dataclass
class JsonLinesParser:
    """Takes whole lines, a block at a time."""

    name: str
    table: Table | None
    line: int = 1

    def parse(self, text: str, is_last: bool) -> Chunk:
        line = self.line
        self.line += text.count("\n")
        if self.table and len(text) > files.FEW and (typed := _parse_typed(text, self.table)):
            columns = dict(zip(typed.column_names, map(memory.as_values, typed.columns), strict=True))
            return Chunk(
                columns,
                len(typed),
                locate=lambda row: self._parse_each(text, line).locate(row),
                named=lambda: map(json.loads, filter(str.strip, text.split("\n"))),
            )
        return self._parse_each(text, line)

    def _parse_each(self, text: str, first_line: int) -> Chunk:
        lines = {number: line for number, line in enumerate(text.split("\n"), first_line) if line.strip()}
        records = [_parsed(line, self.name, number) for number, line in lines.items()]
        return memory.from_records(records, self.name, numbered_lines(self.name, list(lines)))


def _parsed(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(
            f"Line {first_line + getattr(error, 'lineno', 1) - 1} of {name} is not valid JSON: "
            f"{getattr(error, 'msg', error)} (character {getattr(error, 'colno', 1)}).\n"
            "Correct it, or fetch the file again if it is cut short."
        ) from None


def _parse_typed(text: str, table: Table) -> pa.Table | None:
    """The block by Arrow's parser, if each line is one row that has the table's own names and types."""
    schema = pa.schema((column.name, _ARROW_TYPES.get(column.type, pa.string())) for column in table.columns)
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    if not text.startswith("{"):
        return None
    try:
        typed = arrow_json.read_json(pa.BufferReader(text.encode()), parse_options=parsing)
    except pa.ArrowException:
        return None
    if len(typed) != text.count("\n{") + 1:
        return None
    for name, column in zip(typed.column_names, typed.columns, strict=True):
        if column.null_count == len(column):
            if json.dumps(name) not in text and json.dumps(name, ensure_ascii=False) not in text:
                typed = typed.drop_columns(name)
        elif column.type == pa.float64() and pc.max(pc.abs(column)).as_py() >= 2**53:
            return None  # It may have been an integer, and rounded.
    return typed
