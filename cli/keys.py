"""Reads objects' keys from the command line or from standard input."""

import csv
import io
import re

import rsdb
from rsdb.settings import types
lazy from rsdb.io.files import File

_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")  # What CSV output puts before text that a spreadsheet would run.


def read_keys(model: rsdb.Model, given: list[str]) -> list[str]:
    """Return the keys, where `-` stands for those on standard input. Only numbers are split at commas and spaces."""
    key = model.definition.key
    is_number = types.is_numeric(key.type) and not types.is_temporal(key.type)
    keys: list[str] = []
    for text in given:
        if text == "-":
            keys += _piped({key.name.lower(), "id", "neighbor"}, is_number)
        else:
            keys += text.replace(",", " ").split() if is_number else [text]
    return keys


def standard_input() -> str:
    with File.at("-", None).text() as stream:
        return stream.read()


def _piped(headers: set[str], is_number: bool) -> list[str]:
    """Read one key from each line, or the first column of the CSV or table that `rsdb lower` prints."""
    text = standard_input()
    header, _, rest = text.partition("\n")
    rule, _, below = rest.partition("\n")
    if re.fullmatch("-+(  -+)+", rule):
        raise rsdb.Error("Standard input has a table of several columns.\nPrint it with --format csv.")
    if header.partition(",")[0].strip().lower() in headers:
        if set(rule) != {"-"}:
            return [_FORMULA_GUARD.sub("", row[0]) for row in csv.reader(io.StringIO(rest)) if row]
        text = below
    return text.split() if is_number else [line for line in text.split("\n") if line]
