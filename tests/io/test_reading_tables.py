"""Rows of any kind meet a table: names, types, spellings and keys."""

import re
import subprocess
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reading import Scratch

import rsdb
from rsdb.io import files

COLUMNS = {"id": [1, 2], "n": [7, None], "x": [0.1, None], "c": ["a", None], "t": [datetime(2024, 1, 2, 3), None]}
ROWS = list(zip(*COLUMNS.values(), strict=True))
HOLDERS = {
    "columns": lambda: COLUMNS,
    "dicts": lambda: [dict(zip(COLUMNS, ROWS[0], strict=True)), {"id": 2}],
    "numpy scalars": lambda: [
        {"id": np.int8(1), "n": np.uint64(7), "x": np.float32(0.1), "c": np.str_("a"), "t": pd.Timestamp(ROWS[0][4])},
        {"id": 2, "n": pd.NA, "x": np.nan, "c": float("nan"), "t": pd.NaT},
    ],
    "numpy arrays": lambda: (
        COLUMNS | {"n": np.ma.array([7, 0], mask=[0, 1]), "t": np.array(["2024-01-02T03", "NaT"], "datetime64[s]")}
    ),
    "pandas": lambda: pd.DataFrame(COLUMNS).astype({"n": "Int64", "c": "category"}).set_index("id"),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "polars": lambda: pl.DataFrame(COLUMNS).cast({"c": pl.Categorical}).lazy(),
    "arrow": lambda: pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
    "relation": lambda: duckdb.from_arrow(pa.table(COLUMNS)),
}


@pytest.fixture
def db(tmp_path):
    return Scratch(tmp_path)


@pytest.fixture(params=["dicts", "arrow", "small file", "large file"])
def given(request, db):
    """Makes rows of an empty `x` and a given one, by each path that values take."""
    if request.param == "large file":
        db.padding = files.FEW + 1

    def rows(value):
        if request.param == "dicts":
            return [{"x": None}, {"x": value}]
        if request.param == "arrow":
            return pa.table({"x": [None, Decimal(value) if type(value) is int and value >= 2**63 else value]})
        return db.file(f"x\n?\n{value}\n")

    return rows


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_what_a_file_does(db, holder):
    assert db.load(HOLDERS[holder]()) == ROWS
    assert list(db.types.values()) == ["BIGINT", "BIGINT", "DOUBLE", "VARCHAR", "TIMESTAMP"]
    db.connection.execute("DELETE FROM t")
    assert db.insert(HOLDERS[holder]()) == ROWS


def test_bins_are_their_labels(db):
    assert db.load(pd.DataFrame({"x": pd.cut([1, 9], [0, 2.5])})) == [(1, "(0.0, 2.5]"), (2, None)]


def test_python_values_keep_their_types(db):
    row = {"id": UUID(int=5), "big": 2**70, "d": Decimal("1.25"), "day": date(2024, 1, 2), "at": time(1, 2)}
    assert db.load([row]) == [tuple(row.values())]
    assert list(db.types.values()) == ["UUID", "HUGEINT", "DECIMAL(38,2)", "DATE", "TIME"]


@pytest.mark.parametrize(
    ("kind", "value", "stored"),
    [
        ("INTEGER", 2.0, 2),
        ("BIGINT", 2**53 + 1, 2**53 + 1),
        ("UBIGINT", 2**64 - 1, 2**64 - 1),
        ("HUGEINT", -5, -5),
        ("DOUBLE", 2**60, 2.0**60),
        ("DOUBLE", Decimal("0.1"), 0.1),
        ("FLOAT", 0.1, float(np.float32(0.1))),
        ("DECIMAL(4,2)", 0.1, Decimal("0.10")),
        ("VARCHAR", "00202", "00202"),
        ("VARCHAR", 7, "7"),
        ("BOOLEAN", 1, True),
        ("ENUM('a', 'it''s')", "it's", "it's"),
        ("DATE", datetime(2024, 1, 2), date(2024, 1, 2)),
        ("TIMESTAMPTZ", "2024-01-02 03:00+02:00", datetime(2024, 1, 2, 1, tzinfo=UTC)),
        ("UUID", str(UUID(int=5)), UUID(int=5)),
        ("INTEGER[]", [1], [1]),
    ],
)
def test_a_value_that_fits_goes_in_unchanged(db, given, kind, value, stored):
    db.create(f"x {kind}")
    assert db.insert(given(value)) == [(None,), (stored,)]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("INTEGER", 1.7),
        ("INTEGER", 2**31),
        ("INTEGER", "0x10"),
        ("UTINYINT", -1),
        ("BIGINT", 2**63),
        ("DOUBLE", 2**53 + 1),
        ("FLOAT", 0.123456789),
        ("DECIMAL(4,1)", Decimal("1.25")),
        ("DECIMAL(4,1)", 1000),
        ("BOOLEAN", 2),
        ("ENUM('a')", "b"),
        ("DATE", datetime(2024, 1, 2, 3)),
        ("TIMESTAMP", datetime(2024, 1, 2, tzinfo=UTC)),
        ("TIMESTAMP", pd.Timestamp("2024-01-02 03:04:05.123456789").isoformat()),
        ("TIMESTAMP_S", datetime(2024, 1, 2, microsecond=5000)),
    ],
)
def test_a_value_that_does_not_fit_names_the_statement_that_makes_room(db, given, kind, value):
    db.create(f"x {kind}")
    with pytest.raises(rsdb.Error, match=r'(Row 2|Line 3) of .* column "x"') as refusal:
        db.conform(given(value))
    db.connection.execute(re.search("ALTER TABLE.*", str(refusal.value))[0])
    assert len(db.insert(given(value))) == 2


def test_rows_to_predict_need_not_fit_a_numeric_type(db):
    db.create("x INTEGER, y INTEGER")
    assert db.conform([{"x": 1.7, "y": "any"}], wanted=["x"]).to_pylist() == [{"x": 1.7}]


def test_columns_match_by_name_in_any_order_and_case(db):
    db.create("id INTEGER, Size INTEGER")
    assert db.insert(db.file("SIZE,Id\n5,1\n")) == [(1, 5)]
    with pytest.raises(rsdb.Error, match=r'Unknown: "sise". Absent: "Size"'):
        db.conform([{"id": 1, "sise": 5}], required=["id", "Size"])


def test_no_rows_are_fine(db):
    db.create("id INTEGER, x DATE")
    for nothing in ([], {}, pd.DataFrame(), db.file("id,x\n")):
        assert db.insert(nothing, required=["id"]) == []


@pytest.mark.parametrize("rows", [5, [(1, 2)], {"id": [1, 2], "x": [1]}, np.zeros((2, 2))])
def test_what_is_not_rows_is_refused(db, rows):
    with pytest.raises(rsdb.Error, match=r"Give|Write"):
        db.load(rows)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("others", [0, 20])
def test_another_spelling_is_not_silently_a_new_value(db, others):
    db.create("c VARCHAR COLLATE NOCASE")
    db.insert({"c": ["yes", "not sure"]})
    path = db.file("c\nyes\n" + "".join(f"new{n}\n" for n in range(others)) + "YES\n")
    with pytest.raises(rsdb.Error, match=r'"yes".*"YES"(?s:.*)--allow-similar'):
        db.conform(path, check_spelling={"c": []})
    for text in (" not  sure", "not sure.", "\uff4eot sure"):
        with pytest.warns(UserWarning, match='"not sure"'):
            db.conform([{"c": text}], check_spelling={"c": []})
    with pytest.warns(UserWarning, match='both "no" and "No"'):
        db.conform({"c": ["no", "No"]}, check_spelling={"c": []})
    db.insert(path, check_spelling={"c": []}, allow_similar=True)
    assert len(db.conform(path, check_spelling={"c": []})) == others + 2


def test_an_added_key_numbers_later_rows_wherever_the_table_goes(tmp_path):
    db = Scratch(tmp_path, tmp_path / "first.duckdb")
    db.load({"x": ["gone"]})
    db.connection.execute("DROP TABLE t")
    assert db.load({"x": ["a", "b"]}) == [(1, "a"), (2, "b")]
    db.connection.close()
    db = Scratch(tmp_path, (tmp_path / "first.duckdb").rename(tmp_path / "second.duckdb"))
    assert db.insert({"x": ["c"]})[-1] == (3, "c")
    db.connection.execute(f"EXPORT DATABASE '{tmp_path / 'export'}'")
    db = Scratch(tmp_path)
    db.connection.execute(f"IMPORT DATABASE '{tmp_path / 'export'}'")
    assert db.insert({"x": ["d"]})[-1] == (4, "d")
    assert db.table.primary_key == "id"


def test_a_named_key_and_a_taken_name(db):
    assert db.load({"Code": ["a"], "id": [5]}, key="code") == [("a", 5)]
    assert db.table.primary_key == "Code"
    with pytest.raises(rsdb.Error, match='already has a table "t"'):
        db.load({"x": [1]})


def test_a_small_file_and_a_small_table_import_nothing_heavy(db):
    script = """
import sys, duckdb
from rsdb.io import write
from rsdb import io
from rsdb.db import session
from rsdb.db import tables
db = session.Session(duckdb.connect())
db.connection.execute("CREATE TABLE t (id INTEGER, x DOUBLE, day DATE, c VARCHAR)")
io.conform(db, sys.argv[1], tables.require(db, "t"), required=[], check_spelling={"c": []})
with write.TableWriter() as writer:
    writer.write(db.connection.sql("SELECT now()"))
sys.exit(str({"pandas", "rich", "openpyxl", "pyarrow.compute"} & set(sys.modules)))
"""
    path = db.file("id,x,day,c\n1,0.5,2024-01-02,a\n")
    assert subprocess.run([sys.executable, "-c", script, path], capture_output=True).stderr == b"set()\n"


@pytest.mark.parametrize("rows", [1, 1500])
def test_a_cell_reads_the_same_in_a_small_and_a_large_file(db, rows):
    db.create("x DOUBLE, seen TIMESTAMP")
    start = "x,seen\n" + "1.5,2024-01-02 03:00\n" * rows
    assert db.conform(db.file(start + "-nan,2024-01-02\n"))["x"].null_count == 1
    for line in ("nan(1),2024-01-02\n", "1,2024-01-02 03\n"):
        with pytest.raises(rsdb.Error, match=f"Line {rows + 2} of"):
            db.conform(db.file(start + line))
