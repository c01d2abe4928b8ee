"""Running the `rsdb` command: in this process for speed, or in its own where pipes and signals matter."""

import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from rsdb.cli import main

import rsdb

ROOT = Path(__file__).parents[1]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(rsdb.__file__).parents[1])}


class Result(NamedTuple):
    status: int
    out: str
    err: str


def invoke(arguments, stdin="", locale="utf-8"):
    out, err = io.TextIOWrapper(io.BytesIO(), locale, write_through=True), io.StringIO()
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as typed:
        typed.write(stdin)
        typed.seek(0)
        with (
            redirect_stdout(out),
            redirect_stderr(err),
            mock.patch("sys.stdin", typed),
            pytest.raises(SystemExit) as end,
        ):
            main(arguments)
    return Result(end.value.code, out.buffer.getvalue().decode(), err.getvalue())


def run(line, stdin="", status=0):
    result = invoke(shlex.split(line), stdin)
    assert result.status == status, result.err
    return result


def table(line, stdin=""):
    """A command's rows, as tuples."""
    return [tuple(row.values()) for row in json.loads(run(f"{line} --format json", stdin).out)]


def spawn(line, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    return subprocess.Popen([sys.executable, "-m", "rsdb", *shlex.split(line)], text=True, env=ENVIRONMENT, **pipes)


def make_loans(rows=200):
    """In the current folder: loans.csv, and db, which has its table and a model."""
    with rsdb.connect("db") as db:
        db.load("loans", rsdb.datasets.loans(rows))
        db.sql("FROM loans").write_csv("loans.csv")
        db.create_model("loans", "defaulted", relation=rsdb.Neighborhood(0.3), thresholds=rsdb.Thresholds(0.8, 0.2))


def loan_lines(*keys):
    header = "id,income,amount,credit_score,years_employed,housing,purpose,defaulted\n"
    return header + "".join(f"{key},50000,12000,680,4,rent,car,true\n" for key in keys)


def keys():
    """Those of the loans in db."""
    return {key for (key,) in table("sql db 'SELECT id FROM loans'")}


def definition(model="loans"):
    with rsdb.connect("db", read_only=True) as db:
        return db.model(model).definition
