"""The formats other than delimited text, and the public data sets as they were saved."""

import json
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import Scratch

import rsdb
from rsdb.io import files

RAW = Path(__file__).parents[3] / "shared" / "data" / "raw"
RECORDS = [
    {"id": 1, "code": "007", "size": 2, "day": "2024-01-31"},
    {"id": 2, "code": None, "size": 1.7, "day": "2024-02-01"},
]
ROWS = [(1, "007", 2.0, date(2024, 1, 31)), (2, None, 1.7, date(2024, 2, 1))]
ARFF = """% A comment
@RELATION horses
@ATTRIBUTE 'age group' { 1, 9}
@attribute pulse integer
@attribute note string
@attribute seen date "dd/MM/yyyy"
@data
9, 66, 'it\\'s, fine', 31/01/2024 % another
?,1.5,"?",?
{1 3, 2 'a, b', 3 01/02/2024}
"""


@pytest.fixture
def db(tmp_path):
    return Scratch(tmp_path)


def workbook(db, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(db.folder / "book.xlsx")
    return db.folder / "book.xlsx"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS, indent=1),
        json.dumps({"count": 2, "rows": RECORDS}),
        json.dumps({name: [row[name] for row in RECORDS] for name in RECORDS[0]}),
        "\n\n".join(map(json.dumps, RECORDS)),
    ],
    ids=["list", "wrapped", "columns", "lines"],
)
def test_json_is_known_without_a_suffix(db, text):
    assert db.load(db.file(text, "rows")) == ROWS


@pytest.mark.parametrize("padding", [0, files.FEW], ids=["small", "large"])
def test_json_lines_for_a_table_are_exact(db, padding):
    db.padding = padding
    db.create("id TINYINT, size DOUBLE, code VARCHAR DEFAULT 'none'")
    assert db.insert(db.file('{"id": 1, "size": 2}\n{"id": 2}\n')) == [(1, 2, "none"), (2, None, "none")]
    for line in ['{"id": 1.7}', '{"id": 300}', f'{{"size": {2**53 + 1}}}', '{"id": 3', "[3]"]:
        with pytest.raises(rsdb.Error, match="Line 2 of"):
            db.conform(db.file(f'{{"id": 1}}\n{line}\n', "rows.jsonl"))


def test_parquet_keeps_its_types(db):
    table = pa.table({"id": pa.array([1, 2], pa.int16()), "code": ["12", "NA"], "x": [0.5, float("nan")]})
    pq.write_table(table, db.folder / "rows")
    assert db.load(db.folder / "rows") == [(1, "12", 0.5), (2, "NA", None)]
    assert list(db.types.values()) == ["SMALLINT", "VARCHAR", "DOUBLE"]


def test_a_sheet_reads_as_its_text_would(db):
    rows = [["Sizes"], [], list(RECORDS[0]), [1, "007", 2, datetime(2024, 1, 31)], [], [2, "?", 1.7, ROWS[1][3]]]
    assert db.load(workbook(db, only=[[None, *row] for row in rows])) == ROWS


def test_one_of_several_sheets_must_be_chosen(db):
    path = workbook(db, first=[["x"], [1]], second=[["x"], [2]])
    with pytest.raises(rsdb.Error, match=r'"first", "second"(?s:.*)--sheet'):
        db.load(path)
    assert db.load(path, sheet="Second") == [(1, 2)]


def test_a_formula_without_a_result_is_not_taken_for_missing(db):
    with pytest.raises(rsdb.Error, match="Cell B2"):
        db.load(workbook(db, only=[["x", "y"], [1, "=A2+1"]]))


def test_arff_declarations_decide_the_types(db):
    assert db.load(db.file(ARFF, "horses.arff")) == [
        (1, "9", 66, "it's, fine", date(2024, 1, 31)),
        (2, None, 1.5, "?", None),
        (3, "1", 3, "a, b", date(2024, 2, 1)),
    ]
    assert list(db.types) == ["id", "age group", "pulse", "note", "seen"]


def test_keel(db):
    text = "@relation r\n@attribute a real[0.0, 9.0]\n@attribute b integer [0, 9]\n@attribute c{0,1}\n"
    text += "@inputs a, b\n@outputs c\n@data\n1, 02, 0\n<null>, 3, 1\n"
    assert db.load(db.file(text, "r.dat")) == [(1, 1.0, 2, "0"), (2, None, 3, "1")]
    assert list(db.types.values()) == ["BIGINT", "DOUBLE", "BIGINT", "VARCHAR"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"PAR1\0\0\0", "cut short"),
        ("a.xlsx", b"PK\x03\x04\0\0", "cut short"),
        ("a.json", '[{"id": 1},\n{"id"', "Line 2 .* not valid JSON"),
        ("a.json", "[]", "no rows"),
        ("a.arff", ARFF[:60], "Line 3|no @data"),
        ("a.arff", ARFF + "9,66\n", "line 11 .* 2 values for 4"),
        ("a.arff", ARFF + "5,66,x,?\n", 'line 11 .*"5" is not among'),
        ("a.arff", ARFF + "9,fast,x,?\n", "Line 11 .* not a number"),
    ],
)
def test_a_damaged_file_gets_one_error(db, name, content, message):
    with pytest.raises(rsdb.Error, match=message):
        db.load(db.file(content, name))


def test_a_path_that_is_no_file(db):
    for path in (db.folder / "absent.csv", db.folder):
        with pytest.raises(rsdb.Error, match="Cannot read"):
            db.load(path)


@pytest.mark.skipif(not RAW.is_dir(), reason="needs the public data sets")
@pytest.mark.filterwarnings("ignore:The first row")
@pytest.mark.parametrize(
    ("name", "rows", "columns", "missing", "texts"),
    [
        ("breast-cancer-wisconsin.data", 699, 11, 16, 0),
        ("hepatitis.data", 155, 20, 167, 0),
        ("ecoli.data", 336, 9, 0, 2),
        ("adult-sample.data", 1000, 15, 142, 9),
        ("winequality-red.csv", 1599, 12, 0, 0),
        ("windsor-mv.csv", 546, 11, 205, 0),
        ("vote.arff", 435, 17, 392, 17),
        ("colic.orig.arff", 368, 28, 1927, 21),
        ("haberman.dat", 306, 4, 0, 1),
        ("crx.dat", 653, 16, 0, 10),
        ("Folds5x2_pp.xlsx", 9568, 5, 0, 0),
    ],
)
def test_public_files_need_no_options(db, name, rows, columns, missing, texts):
    found = [row[1:] for row in db.load(RAW / name)]
    assert (len(found), len(found[0]), sum(row.count(None) for row in found)) == (rows, columns, missing)
    assert list(db.types.values()).count("VARCHAR") == texts


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records"])
def test_json_as_pandas_writes_it(db, orient):
    import pandas as pd

    frame = pd.DataFrame({"x": [1.5, None], "c": ["a", "b"]}, index=[7, 3])
    with pytest.raises(rsdb.Error, match="rows or columns"):
        db.load(db.file(frame.set_index("c").to_json()))
    assert db.load(db.file(frame.to_json(orient=orient))) == [(1, 1.5, "a"), (2, None, "b")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n', {"skip_footer": 1}, "--skip-footer 1 .* does not apply .* jsonl"),
        ("@relation r\n@attribute a real\n@data\n1\n", {"names": ["b"]}, "--names b .* does not apply .* arff"),
        ([{"a": 1}], {"names": ["b"]}, "does not apply to the given rows"),
        ("a,b\n1,2\n", {"header": 0}, "True or False"),
        ("a,b\n1,2\n", {"skip": "1"}, "whole number"),
        ("a,b\n1,2\n", {"encoding": "hex"}, "no encoding"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(db, content, options, message):
    with pytest.raises(rsdb.Error, match=message):
        db.load(db.file(content) if isinstance(content, str) else content, **options)
