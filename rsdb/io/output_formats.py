"""The output formats. DuckDB turns each value into text, so a value reads the same in all of them."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

import duckdb
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from rsdb.db.sql_text import Sql, joined, literal, render
from rsdb.io.destination import Destination

_BATCH = 20_000
_FLOATS = ("FLOAT", "DOUBLE")
_NOT_IN_PARQUET = ("UHUGEINT", "TIME WITH TIME ZONE", "INTERVAL")  # They would lose a bit, lose a zone, or fail.
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")
# What a terminal would obey, and what would reorder the text around it. Line ends are judged apart.
_CONTROLS = "\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_LINES, _IN_CELLS = re.compile(f"[{_CONTROLS}]"), re.compile(f"[\n{_CONTROLS}]")


def _columns(relation: duckdb.DuckDBPyRelation) -> list[tuple[Sql, str]]:
    """Return each column's position in SQL, since names may repeat, and its type."""
    return [(render(t"#{number}"), str(kind)) for number, kind in enumerate(relation.types, 1)]


def _projected(relation: duckdb.DuckDBPyRelation, expressions: list[Sql]) -> duckdb.DuckDBPyRelation:
    named = joined(t"{expression} AS c{number}" for number, expression in enumerate(expressions))
    return relation.project(str(named))  # DuckDB takes a subclass of str for a column name.


def _batches(relation: duckdb.DuckDBPyRelation, is_small: bool) -> Iterator[list[list[Any]]]:
    """Yield the rows as lists of columns. Arrow streams them, but importing it takes longer than a small command."""
    if is_small:
        yield from filter(None, [list(map(list, zip(*relation.fetchall(), strict=True)))])
    else:
        batches = filter(len, relation.to_arrow_reader(_BATCH))
        yield from ([column.to_pylist() for column in batch.columns] for batch in batches)


def _spelt_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def harmless(text: str, destination: Destination) -> str:
    """Return lines of text. If they go to a terminal, their control characters are escaped."""
    return _IN_LINES.sub(_spelt_out, text) if destination.is_terminal else text


class OutputFormat:
    """Writes the rows of successive relations as one table."""

    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self.has_begun = False

    def write(self, relation: duckdb.DuckDBPyRelation, is_small: bool) -> None:
        # The first rows are fetched before anything is written, so a query that fails prints nothing.
        for columns in _batches(_projected(relation, self.expressions(relation)), is_small):
            self.destination.write(self.text(relation, columns))
            self.has_begun = True
            if self.destination.closed:
                return

    def finish(self, last: duckdb.DuckDBPyRelation | None) -> None:
        if last is not None and not self.has_begun:
            self.destination.write(self.text(last, [[] for _ in self.expressions(last)]))

    def abandon(self) -> None:
        """Let go of the destination after a failure. What was written must not look like a whole table."""

    def expressions(self, relation: duckdb.DuckDBPyRelation) -> list[Sql]:
        """Return the SQL expressions that turn a row into text."""
        raise NotImplementedError

    def text(self, relation: duckdb.DuckDBPyRelation, columns: list[list[Any]]) -> str:
        """Return the output for a batch of those texts. The first batch includes the header."""
        raise NotImplementedError


class AlignedTable(OutputFormat):
    """Aligned columns. The first batch sets their widths, and no value is ever cut."""

    widths: list[int]

    def expressions(self, relation: duckdb.DuckDBPyRelation) -> list[Sql]:
        return [render(t"coalesce({column}::VARCHAR, 'NULL')") for column, _ in _columns(relation)]

    def text(self, relation: duckdb.DuckDBPyRelation, columns: list[list[Any]]) -> str:
        if not self.has_begun:
            columns = [[name, *column] for name, column in zip(relation.columns, columns, strict=True)]
        columns = [[c if c.isprintable() else _IN_CELLS.sub(_spelt_out, c) for c in cs] for cs in columns]
        if not self.has_begun:
            self.widths = [min(60, max(map(_width, column))) for column in columns]
            for column, width in zip(columns, self.widths, strict=True):
                column.insert(1, "-" * width)
        padded = []
        for column, width, (_, kind) in zip(columns, self.widths, _columns(relation), strict=True):
            pad = str.rjust if _NUMBER.fullmatch(kind) else str.ljust
            padded.append([pad(cell, width + len(cell) - _width(cell)) for cell in column])
        return "".join("  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True))


def _width(text: str) -> int:
    """The columns that a terminal gives the text."""
    if text.isascii():
        return len(text)
    shown = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


class Csv(OutputFormat):
    header = ""

    def write(self, relation: duckdb.DuckDBPyRelation, is_small: bool) -> None:
        self.header = self.header or _csv_header(relation.columns)
        super().write(relation, is_small)

    def expressions(self, relation: duckdb.DuckDBPyRelation) -> list[Sql]:
        cells = []
        for column, kind in _columns(relation):
            text = render(t"{column}::VARCHAR")
            cells.append(text if _NUMBER.fullmatch(kind) else render("output/csv_text", text=text))
        if len(cells) == 1:  # Readers skip an empty line.
            return [render(t"""coalesce({cells[0]}, '""')""")]
        return [render(t"""concat({joined(cells, ", ',', ")})""")]

    def text(self, relation: duckdb.DuckDBPyRelation, columns: list[list[Any]]) -> str:
        lines = columns[0] if self.has_begun else [self.header, *columns[0]]
        text = "\n".join(lines) + "\n"
        return harmless(text, self.destination)


def _csv_header(names: list[str]) -> str:
    """Quote the names as any other text. Plain names need no quoting, and so no connection."""
    if all(map(str.isidentifier, names)):
        return ",".join(names)
    cells = joined(render("output/csv_text", text=name) for name in names)
    with duckdb.connect() as scratch:
        return ",".join(scratch.execute(render(t"SELECT {cells}")).fetchall()[0])


class JsonLines(OutputFormat):
    def expressions(self, relation: duckdb.DuckDBPyRelation) -> list[Sql]:
        parts: list[Sql] = []
        for name, (column, kind) in zip(_distinct(relation.columns), _columns(relation), strict=True):
            if kind in _FLOATS:
                value = render("output/json_number", number=column)
            else:  # to_json would round a decimal to a double.
                value = render(t"{column}::VARCHAR" if _NUMBER.fullmatch(kind) else t"to_json({column})::VARCHAR")
            key = (", " if parts else "{") + json.dumps(name, ensure_ascii=False) + ": "
            parts += [literal(key), render(t"coalesce({value}, 'null')")]
        return [render(t"concat({joined(parts)}, '}}')")]

    def text(self, relation: duckdb.DuckDBPyRelation, columns: list[list[Any]]) -> str:
        return self.escaped("".join(f"{line}\n" for line in columns[0]))

    def escaped(self, text: str) -> str:
        if self.destination.is_terminal:
            return _IN_LINES.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
        return text


def _distinct(names: list[str]) -> list[str]:
    """A second `id` becomes `id_1`, as in DuckDB: of two equal keys, a reader would keep one."""
    distinct: dict[str, None] = {}
    for name in names:
        candidate, number = name, 0
        while candidate in distinct or (number and candidate in names):
            number += 1
            candidate = f"{name}_{number}"
        distinct[candidate] = None
    return list(distinct)


class Json(JsonLines):
    def text(self, relation: duckdb.DuckDBPyRelation, columns: list[list[Any]]) -> str:
        return self.escaped((",\n" if self.has_begun else "[\n") + ",\n".join(columns[0]))

    def finish(self, last: duckdb.DuckDBPyRelation | None) -> None:
        self.destination.write("\n]\n" if self.has_begun else "[]\n")


class Parquet(OutputFormat):
    writer: Any = None

    def write(self, relation: duckdb.DuckDBPyRelation, is_small: bool) -> None:
        values = [render(t"{c}::VARCHAR") if kind in _NOT_IN_PARQUET else c for c, kind in _columns(relation)]
        reader = _projected(relation, values).to_arrow_reader(6 * _BATCH)
        schema = self._open(
            pa.schema(map(pa.Field.with_name, reader.schema, _distinct(relation.columns), strict=False))
        )
        for batch in reader:
            self.writer.write_batch(batch.rename_columns(schema.names).cast(schema))

    def finish(self, last: duckdb.DuckDBPyRelation | None) -> None:
        self._open(pa.schema([]))
        self.writer.close()

    def abandon(self) -> None:
        if self.writer is not None:
            self.writer.close()

    def _open(self, schema: pa.Schema) -> pa.Schema:
        if self.writer is None:
            self.writer = pq.ParquetWriter(self.destination.stream, schema)
        return self.writer.schema
