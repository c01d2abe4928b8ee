"""Delimited text, as people save it."""

import gzip
from datetime import date, datetime

import pytest
from reading import Scratch

import rsdb
from rsdb.io import ReadOptions, files
from rsdb.io.delimited import DelimitedParser
from rsdb.io.layout import find_layout

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = 'id,name,size,class\n1,Zoë,1.5,a\n2,"Lee, B",,b\n3,Ann,20,a\n'
ROWS = [(1, "Zoë", 1.5, "a"), (2, "Lee, B", None, "b"), (3, "Ann", 20.0, "a")]
FORMS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": "id;name;size;class\n1;Zoë;1,5;a\n2;Lee, B;;b\n3;Ann;20;a\n",
    "tabs": "id\tname\tsize\tclass\n1\tZoë\t1.5\ta\n2\tLee, B\tNA\tb\n3\tAnn\t20\ta\n",
    "runs of spaces": ' id  name  size class\n 1   Zoë   1.5  a\n 2 "Lee, B"  * b \n 3   Ann\t20   a\n',
    "comma and space": 'id, name, size, class\n1, Zoë, 1.5, a\n2, "Lee, B", ?, b\n3, Ann , 20, a\n',
    "all quoted": '"id","name","size","class"\n"1","Zoë","1.5","a"\n"2","Lee, B","","b"\n"3","Ann","20","a"\n',
    "title": "Sizes, 2024\n\n" + CLEAN,
    "padded title": "Sizes,,,\n,,,\n" + CLEAN,
    "comments": "# Exported today\n# by Ann\n" + CLEAN,
    "empty rows": CLEAN.replace("a\n2", "a\n\n  \n,,,\n2") + ",,,\n\n",
    "delimiter at line ends": CLEAN.replace("\n", ",\n"),
    "joined files": CLEAN.replace("3,Ann", "id,name,size,class\n3,Ann"),
    "not available": CLEAN.replace(",,", ",n/a,"),
}


@pytest.fixture(params=["small", "large"])
def db(request, tmp_path):
    """Each test runs on a small file, which Python parses, and on a large one, which Arrow parses if it can."""
    return Scratch(tmp_path, padding=files.FEW + 1 if request.param == "large" else 0)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(db, form):
    path = db.file(FORMS[form])
    assert db.load(path) == ROWS
    assert db.types == {"id": "BIGINT", "name": "VARCHAR", "size": "DOUBLE", "class": "VARCHAR"}
    db.connection.execute("DELETE FROM t")
    assert db.insert(path) == ROWS


@pytest.mark.parametrize("footer", ["\nSource: survey, 2024\n", "End of data", "Total,,21.5,\n", "Notes,,,\n"])
def test_a_footer_is_left_out_and_reported(db, footer):
    with pytest.warns(UserWarning, match="footer"):
        assert db.load(db.file(CLEAN + footer)) == ROWS


def test_a_total_above_many_empty_rows_is_no_row(db):
    with pytest.warns(UserWarning, match="footer"):
        assert db.load(db.file(CLEAN + "Total,,21.5,\n" + ",,,\n" * 1_000)) == ROWS


def test_a_total_among_names_is_asked_about(db):
    path = db.file("town,size\nUlm,1\nBonn,2\nTotal,3\n")
    with pytest.raises(rsdb.Error, match="--skip-footer 1"):
        db.load(path)
    assert db.load(path, skip_footer=1) == [(1, "Ulm", 1), (2, "Bonn", 2)]


def test_gzip_on_standard_input(db, monkeypatch):
    with db.file(gzip.compress(CLEAN.encode())).open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert db.load("-") == ROWS


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "粗糙集"), ("cp1252", "Zoë €"), ("utf-16", "Zoë")])
def test_another_encoding_must_be_named(db, encoding, word):
    path = db.file(f"id,word\n1,{word}\n".encode(encoding))
    with pytest.raises(rsdb.Error, match="--encoding"):
        db.load(path)
    assert db.load(path, encoding=encoding) == [(1, word)]


def test_a_first_row_of_values_is_no_header(db):
    with pytest.warns(UserWarning, match="--names"):
        assert db.load(db.file("?,x,7\n1.5,y,2\n")) == [(1, None, "x", 7), (2, 1.5, "y", 2)]
    assert list(db.types) == ["id", "column1", "column2", "column3"]
    assert db.insert(db.file("4,z,1\n"), header=False)[-1] == (3, 4.0, "z", 1)


@pytest.mark.parametrize("text", ["x,1\ny,2\n", "word,number\nx,1\ny,2\n"])
def test_names_stand_for_a_header_or_replace_it(db, text):
    assert db.load(db.file(text), names=["a", "b"]) == [(1, "x", 1), (2, "y", 2)]
    assert list(db.types) == ["id", "a", "b"]


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        ("town,2019,2020\nUlm,5,6\n", True, [(1, "Ulm", 5, 6)]),
        ("Ann,yes\nBob,yes\n", False, [(1, "Ann", "yes"), (2, "Bob", "yes")]),
    ],
)
def test_a_first_row_that_may_be_names_or_values_is_asked_about(db, text, header, rows):
    with pytest.raises(rsdb.Error, match="--no-header"):
        db.load(db.file(text))
    assert db.load(db.file(text), header=header) == rows


def test_a_title_that_may_be_a_sparse_header_is_reported(db):
    path = db.file("name,,,class\nAnn,red,tall,a\nBob,blue,short,b\n")
    with pytest.warns(UserWarning, match='title .*"name,,,class".*--skip 0'):
        db.load(path)
    db.connection.execute("DROP TABLE t")
    assert [row[1] for row in db.load(path, skip=0)] == ["Ann", "Bob"]


def test_the_words_of_one_column_are_not_split(db):
    assert db.load(db.file("home town\nNew York\nSan Juan\n")) == [(1, "New York"), (2, "San Juan")]


def test_na_may_be_a_value(db):
    path = db.file("id,region\n1,NA\n2,?\n3,\n")
    assert db.load(path, missing=["?"]) == [(1, "NA"), (2, None), (3, None)]
    with pytest.raises(rsdb.Error, match=r'"NA" may mean missing(?s:.*)--missing'):
        db.conform(path)


@pytest.mark.parametrize(
    ("first", "last", "kind", "value"),
    [
        ("1", "1.7", "DOUBLE", 1.7),
        ("1", "00202", "VARCHAR", "00202"),
        ("1", str(2**63), "HUGEINT", 2**63),
        ("1", str(2**53 + 1), "BIGINT", 2**53 + 1),
        ("true", "FALSE", "BOOLEAN", False),
        ("yes", "no", "VARCHAR", "no"),
        ("2024-01-31", "2024/2/1", "DATE", date(2024, 2, 1)),
        ("2024-01-31", "2024-02-01 10:30", "TIMESTAMP", datetime(2024, 2, 1, 10, 30)),
        ("", "x", "VARCHAR", "x"),
    ],
)
def test_the_last_row_has_a_say_in_the_type(db, first, last, kind, value):
    text = "id,x\n" + "".join(f"{n},{first}\n" for n in range(1, 60)) + f"60,{last}\n"
    assert db.load(db.file(text))[-1] == (60, value)
    assert db.types["x"] == kind


@pytest.mark.parametrize(("cell", "hint"), [("0x10", "--missing"), ("Mean", "--skip-footer"), ("$5", "no unit")])
def test_a_stray_word_among_numbers_is_reported(db, cell, hint):
    with pytest.warns(UserWarning, match=f"line 4 .*{hint}"):
        assert db.load(db.file(f"id,x\n1,5\n2,6\n3,{cell}\n"))[-1] == (3, cell)


@pytest.mark.parametrize(
    ("text", "decimal", "values"),
    [
        ("id;x\n1;1,234\n2;5\n", ",", [1.234, 5]),
        ("id;x\n1;1,234\n2;5\n", ".", [1234, 5]),
        ("id;x\n1;15.000\n2;0,5\n", ",", [15000, 0.5]),
        ('id,x\n1,"1,234.5"\n2,5\n', ".", [1234.5, 5]),
    ],
)
def test_thousands_are_never_guessed(db, text, decimal, values):
    with pytest.raises(rsdb.Error, match=r"Line 2 (?s:.*)--decimal"):
        db.load(db.file(text))
    assert [row[1] for row in db.load(db.file(text), decimal=decimal)] == values


def test_the_order_of_day_and_month_is_never_guessed(db):
    path = db.file("id,day\n1,01/02/2024\n")
    with pytest.warns(UserWarning, match="--date-format"):
        assert db.load(path) == [(1, "01/02/2024")]
    db.connection.execute("DROP TABLE t")
    assert db.load(path, date_format="%d/%m/%Y") == [(1, date(2024, 2, 1))]


def test_a_column_can_be_kept_as_text(db):
    path = db.file(f"id,x\n1,0.50\n2,{2**53 + 1}\n")
    with pytest.raises(rsdb.Error, match=r"rounded(?s:.*)--text x"):
        db.load(path)
    assert db.load(path, text=["X"]) == [(1, "0.50"), (2, str(2**53 + 1))]


def test_quoted_cells_run_across_lines(db):
    note = 'a "long"\n\nnote, ' * 6 + "ends"
    quoted = note.replace('"', '""')
    text = "id,note\n" + "".join(f'{n},"{quoted}"\n{n + 1},5" nail\n' for n in range(0, 10, 2))
    assert [row[1] for row in db.load(db.file(text))] == [note, '5" nail'] * 5


@pytest.mark.parametrize("text", [*FORMS.values(), 'id,note\n1,"a ""long""\n\nnote,\nends"\n2,5" nail\n'])
def test_a_block_may_end_at_any_line(tmp_path, text):
    text = files.File.at(Scratch(tmp_path).file(text), None).sample()
    layout = find_layout(text, "rows", ReadOptions(), None)
    lines = text.splitlines(keepends=True)[layout.start :]

    def parsed(*blocks):
        parser = DelimitedParser("rows", layout)
        chunks = [parser.parse("".join(block), number == len(blocks)) for number, block in enumerate(blocks, 1)]
        return [(c.locate(n), row) for c in chunks for n, row in enumerate(zip(*c.columns.values(), strict=True))]

    assert len(parsed(lines)) >= 2
    for cut in range(len(lines)):
        assert parsed(lines[:cut], lines[cut:]) == parsed(lines)


def test_a_file_of_several_blocks_is_read_as_one(tmp_path):
    db, note, rows = Scratch(tmp_path), "word\n" + "w" * 5_000, files.BLOCK // 4_000
    text = "id,x,note\n" + "".join(f'{n},1,"{note}"\n' for n in range(rows)) + f"{rows},1.7,end\n"
    with pytest.warns(UserWarning, match="footer"):
        loaded = db.load(db.file(text + "End of data\n"))
    assert loaded == [*((n, 1.0, note) for n in range(rows)), (rows, 1.7, "end")]
    db.connection.execute("CREATE OR REPLACE TABLE t (id INTEGER, x INTEGER, note VARCHAR)")
    with pytest.raises(rsdb.Error, match=f'Line {2 * rows + 2} of .* "1.7"'):
        db.conform(db.file(text))


def test_an_error_names_the_line_of_the_file(db):
    db.create("id INTEGER, x INTEGER")
    text = "Title\nid,x\n" + "1,1\n\n" * 70 + "2,1.7\n"
    with pytest.raises(rsdb.Error, match=r'Line 143 of .* "1.7" for the INTEGER column "x"'):
        db.conform(db.file(text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"id,x\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (CLEAN.encode()[:-6], "Line 4 .* has 2 cells"),
        (b"name,x\nAnn,1\nAnn Le", "Line 3 .* has 1 cell"),
        (b'id,x\n1,"a\n2,"b"\n3,c\n', "quote on line 2"),
        (b'id,x\n1,a\n2,"b', "quote on line 3"),
        (b"id,x\n1,a\n2,b,c\n3,d\n", "Line 3 .* has 3 cells"),
        (b"id,x,X\n1,2,3\n", 'named "x", "X"'),
        (b"id,x\n1,a\n1,b\n", '2 rows with id "1"'),
        (b"id,x\n1,a\n,b\n", 'Line 3 .* no value for the key "id"'),
        (b"id,x\n1,2024-02-30\n", "Line 2 .* calendar"),
    ],
)
def test_a_bad_file_gets_one_error_and_leaves_no_table(db, content, message):
    with pytest.raises(rsdb.Error, match=message):
        db.load(db.file(content))
    assert db.connection.execute("SHOW TABLES").fetchall() == []


def test_points_between_semicolons_may_group_thousands(db):
    path = db.file("x;y\n1.200;950\n12.345;7\n")
    with pytest.raises(rsdb.Error, match="--decimal"):
        db.load(path)
    assert db.load(path, decimal=",") == [(1, 1200, 950), (2, 12345, 7)]
    assert db.conform(db.file("x;y\n1.000;0.0\n")).to_pylist() == [{"x": 1, "y": 0}]


def test_a_frames_row_numbers_are_pointed_out(db):
    with pytest.warns(UserWarning, match="--key column1"):
        db.load(db.file(",x\n0,5\n1,7\n"))


def test_a_suggested_marker_keeps_the_default_ones(db):
    with pytest.warns(UserWarning, match=r'--missing "-,\*,\?,NA"'):
        db.load(db.file("x,c\n1,a\n-,?\n3,b\n"))


@pytest.mark.parametrize("days", [("01/02/2024", "2024-02-01"), ("2024-02-01", "01/02/2024")])
def test_dates_in_the_named_format_may_stand_among_those_that_start_with_the_year(db, days):
    path = db.file("id,day\n1,{}\n2,{}\n".format(*days))
    assert db.load(path, date_format="%d/%m/%Y") == [(1, date(2024, 2, 1)), (2, date(2024, 2, 1))]
