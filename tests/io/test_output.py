"""Tables in each format, on standard output and in files."""

import csv
import io
import json
import subprocess
import sys
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from reading import Scratch

import rsdb
from rsdb.io.write import TableWriter

QUERY = """FROM (VALUES (1, 'Zoë, "Z"', 0.1::DOUBLE, DATE '2024-01-31', true), (2, NULL, NULL, NULL, false))
    AS t(id, name, x, day, ok)"""
FAILS_LATE = "SELECT if(range < 300000, range, error('too far')) AS n FROM range(400000)"


@pytest.fixture
def db(tmp_path):
    return Scratch(tmp_path)


@pytest.fixture
def printed(db, capsys):
    def run(query, format=None):
        db.write(query, format)
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_a_written_file_reads_back_the_same(db, suffix):
    db.write(QUERY, output=db.folder / f"out.{suffix}")
    assert db.load(db.folder / f"out.{suffix}") == db.connection.sql(QUERY).fetchall()


def test_what_parquet_cannot_hold_goes_as_text(db):
    values = {"UHUGEINT": str(2**128 - 1), "TIMETZ": "10:00:00+02", "INTERVAL": "1 day"}
    query = "SELECT " + ", ".join(f"'{text}'::{kind} AS a" for kind, text in values.items())
    db.write(query, output=db.folder / "out.parquet")
    assert db.load(db.folder / "out.parquet") == [(1, *values.values())]


def test_a_table_is_aligned_and_drives_no_terminal(printed):
    query = "FROM (VALUES (5, '粗糙', 'a'), (120, 'x', chr(27) || '[2J' || chr(10)), (NULL, '', '')) t(n, word, c)"
    assert printed(query).splitlines() == [
        "   n  word  c",
        "----  ----  ---------",
        "   5  粗糙  a",
        r" 120  x     \x1b[2J\n",
        "NULL",
    ]


@pytest.mark.parametrize("format", ["csv", "json", "jsonl"])
def test_no_format_drives_a_terminal(db, monkeypatch, format):
    terminal = type("Terminal", (io.BytesIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(terminal))
    db.write("SELECT chr(27) || chr(155) || 'shown' AS c", format)
    assert b"shown" in terminal.getvalue()
    assert terminal.getvalue().decode().replace("\n", "").isprintable()


def test_a_formula_stays_text_in_csv(printed):
    formulas, others = ["=1+1", "@x", "-1+1", "+a", " =1"], ["-2", "+1.5e3", "+", "-", ">=1", "a=b"]
    text = printed(f'SELECT unnest({formulas + others}) AS "=c", -2 AS n', "csv")
    cells = ["'=c", *("'" + formula for formula in formulas), *others]
    assert list(csv.reader(io.StringIO(text))) == [[c, "n" if c == "'=c" else "-2"] for c in cells]


def test_json_is_valid_and_exact(printed):
    text = printed("SELECT 'nan'::DOUBLE a, 'inf'::DOUBLE a, 0.1::FLOAT b, 1234567890123456789.01 c, [1] d", "json")
    assert json.loads(text, parse_float=Decimal) == [
        {"a": None, "a_1": "inf", "b": Decimal("0.1"), "c": Decimal("1234567890123456789.01"), "d": [1]}
    ]


@pytest.mark.parametrize(("format", "text"), [("table", "n\n-\n"), ("csv", "n\n"), ("json", "[]\n"), ("jsonl", "")])
def test_no_rows(printed, format, text):
    assert printed("SELECT 1 AS n WHERE false", format) == text


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet"])
def test_batches_share_one_header(db, suffix):
    with TableWriter(output=db.folder / f"out.{suffix}") as writer:
        for start, stop in [(0, 0), (0, 2), (2, 2), (2, 3)]:
            writer.write(db.connection.sql(f"SELECT range AS id FROM range({start}, {stop})"))
    assert db.load(db.folder / f"out.{suffix}") == [(0,), (1,), (2,)]


def test_a_long_result_keeps_its_order(db):
    db.write("FROM range(150000) ORDER BY 1 DESC", output=db.folder / "a.csv")
    assert (db.folder / "a.csv").read_text().split() == ["range", *map(str, reversed(range(150000)))]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file(db, name):
    path = db.file("old", name)
    with pytest.raises(rsdb.Error, match="too far"):
        db.write(FAILS_LATE, output=path)
    assert [file.read_text() for file in db.folder.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(db):
    path = db.file("old", "out.parquet")
    path.chmod(0o600)
    db.write("SELECT 1 AS n", output=path)
    assert (pq.read_table(path).to_pylist(), path.stat().st_mode & 0o777) == ([{"n": 1}], 0o600)


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [(None, "a.xlsx", "no output format"), ("csv", "absent/a", "Cannot write"), ("csv", "a.db", "database itself")],
)
def test_a_bad_destination_is_refused(tmp_path, format, name, message):
    db = Scratch(tmp_path, tmp_path / "a.db")
    with pytest.raises(rsdb.Error, match=message):
        db.write("SELECT 1", format, tmp_path / name)


def test_an_endless_result_ends_quietly_when_the_pipe_closes():
    script = """
import duckdb
from rsdb.io import write
with write.TableWriter("csv") as writer:
    writer.write(duckdb.sql("FROM range(1000000000000)"))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"range\n"
        child.stdout.close()
        assert (child.wait(60), child.stderr.read()) == (0, b"")
