"""A sheet of an xlsx workbook, read as the delimited text that it would be saved as."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from typing import Any

lazy import openpyxl

from rsdb.errors import Error, listed
from rsdb.io.files import File
from rsdb.io.options import ReadOptions, flag


def sheet_as_text(file: File, options: ReadOptions) -> str:
    """Comma-separated lines, one to a row, with the numbers as stored rather than as displayed."""
    with file.binary() as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions, which hold no rows.
        try:
            rows = [[_text(value, options) for value in row] for row in _values(stream, file, options.sheet)]
        except Error:
            raise
        except Exception as error:  # A damaged archive fails in the zip, XML or workbook layer.
            raise Error(
                f"Cannot read {file.name} as an xlsx workbook: {error}.\n"
                "It may be cut short, or another kind of archive. Unpack it, or save it again as xlsx or CSV."
            ) from error
    width = max((number for row in rows for number, cell in enumerate(row, 1) if cell), default=0)
    margin = min((number for row in rows for number, cell in enumerate(row) if cell), default=0)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows((row + [""] * width)[margin:width] for row in rows)
    return text.getvalue()


def _values(stream: Any, file: File, sheet: str | int | None) -> list[list[Any]]:
    rows = []
    formulas: set[str] = set()
    for cells in _cells(stream, file, sheet, computed=False):
        rows.append([cell.value for cell in cells])
        formulas.update(cell.coordinate for cell in cells if cell.data_type == "f")
    if not formulas:
        return rows
    rows.clear()
    for cells in _cells(stream, file, sheet, computed=True):
        rows.append([cell.value for cell in cells])
        for cell in cells:
            if cell.value is None and cell.data_type == "n" and getattr(cell, "coordinate", "") in formulas:
                raise Error(
                    f"Cell {cell.coordinate} of {file.name} has a formula that was never computed.\n"
                    "Open the workbook in a spreadsheet and save it."
                )
    return rows


def _cells(stream: Any, file: File, sheet: str | int | None, *, computed: bool) -> Iterator[tuple[Any, ...]]:
    with closing(openpyxl.load_workbook(stream, read_only=True, data_only=computed)) as book:
        for each in book.worksheets:
            each.reset_dimensions()  # Some programs state too few.
        yield from _choose(book.worksheets, file, sheet).iter_rows()


def _choose(sheets: list[Any], file: File, wanted: str | int | None) -> Any:
    if wanted is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        filled = [sheet for sheet in visible if any(v is not None for row in sheet.values for v in row)]
        if len(filled) > 1:
            raise Error(
                f"There are several sheets in {file.name}: {listed(sheet.title for sheet in filled)}.\n"
                f"Choose one, as in {flag('sheet', filled[0].title)}."
            )
        return (filled or sheets)[0]
    by_name = {str(n): sheet for n, sheet in enumerate(sheets, 1)} | {s.title.lower(): s for s in sheets}
    if str(wanted).lower() not in by_name:
        raise Error(f'There is no sheet "{wanted}" in {file.name}. It has {listed(s.title for s in sheets)}.')
    return by_name[str(wanted).lower()]


def _text(value: object, options: ReadOptions) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", options.decimal or ".")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()
