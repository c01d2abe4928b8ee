"""Picks the reader for whatever was given as rows."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
lazy import pyarrow.parquet as pq

from rsdb.db.failures import translating_errors
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.io import arff, delimited, files, json_text, memory, workbook
from rsdb.io.files import File
from rsdb.io.layout import find_layout
from rsdb.io.notation import Notation
from rsdb.io.options import ReadOptions
from rsdb.io.source import Chunk, Source, counted_rows, distinct_names, is_file

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_SUFFIXES = {".parquet": "parquet", ".xlsx": "xlsx", ".arff": "arff"}
_CELLS_AT_A_TIME = 2_000_000


@contextmanager
def opened(
    session: Session, rows: Any, options: ReadOptions, table: Table | None = None, wanted: Sequence[str] = ()
) -> Iterator[Source]:
    """The rows as a source. The table that they are meant for, if any, helps to tell a file's layout."""
    if is_file(rows):
        with files.rereadable(File.at(rows, options.encoding)) as file:
            yield _read(file, options, table, wanted)
    else:
        with translating_errors():
            source = memory.read(rows, options)
        yield source


def _read(file: File, options: ReadOptions, table: Table | None, wanted: Sequence[str]) -> Source:
    with file.binary() as stream:
        signature = stream.read(4)
    if not signature:
        raise Error(f"There are no rows in {file.name}: it is empty.")
    kind = options.format or _SIGNATURES.get(signature) or _SUFFIXES.get(file.suffix)
    if kind == "xlsx":
        text = workbook.sheet_as_text(file, options)
        head = text[: text.find("\n", 16 * files.SAMPLE) + 1 or None]
        layout = find_layout(head, file.name, replace(options, delimiter=","), table, wanted)
        return delimited.read(lambda: io.StringIO(text), file.name, layout, unit="row")
    sample = "" if kind == "parquet" else file.sample()
    kind = kind or text_format(sample, file.suffix)
    if kind == "csv":
        return delimited.read(file.text, file.name, find_layout(sample, file.name, options, table, wanted))
    options.refuse_layout(f"{file.name}, whose format is {kind}")
    match kind:
        case "parquet":
            return Source(file.name, lambda: _parquet_chunks(file), Notation(options))
        case "json":
            return json_text.read_document(file, options)
        case "jsonl":
            return json_text.read_lines(file, options, table)
    return arff.read(file, options)


def text_format(sample: str, suffix: str) -> str:
    """The format of a text that starts so. A pipe has no suffix, and KEEL's `.dat` says nothing."""
    if re.match(r"(?i)(?:\s|%[^\n]*\n)*@(?:relation|attribute)\b", sample):
        return "arff"
    if suffix in (".jsonl", ".ndjson") and not re.match(r"\s*\[", sample):
        return "jsonl"
    if suffix != ".json" and not re.match(r'\s*(?:\[\s*[\[\]{]|\{\s*["}])', sample):
        return "csv"
    first, _, rest = sample.strip().partition("\n")
    try:
        return "jsonl" if rest and isinstance(json.loads(first), dict) else "json"
    except ValueError:
        return "json"


def _parquet_chunks(file: File) -> Iterator[Chunk]:
    with file.binary() as stream:
        try:
            parquet = pq.ParquetFile(stream, pre_buffer=False)
            schema = parquet.schema_arrow
            # Under such a name, pandas stores the row numbers of a frame that was filtered.
            kept = [n for n in distinct_names(schema.names, file.name) if not n.startswith("__index_level_")]
            batches = parquet.iter_batches(_CELLS_AT_A_TIME // max(1, len(kept)) + 1)
            before = 0
            for batch in batches if parquet.metadata.num_rows else [pa.Table.from_batches([], schema)]:
                columns = {name: memory.as_values(batch.column(name)) for name in kept}
                yield Chunk(columns, len(batch), counted_rows(file.name, before))
                before += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise Error(
                f"Cannot read {file.name} as Parquet: it is cut short, damaged or in another format.\nFetch it again."
            ) from error
