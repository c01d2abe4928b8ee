"""The commands that change rows, by file, by key and by stream."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest
from commands import keys, loan_lines, run, table

import rsdb

pytestmark = pytest.mark.usefixtures("loans_folder")


def test_insert_upsert_and_move():
    assert "2 rows inserted" in run("insert db loans -", loan_lines(901, 902)).err
    assert "1 row updated" in run("upsert db loans - --input-format jsonl", '{"id": 901, "amount": 5}').err
    run("move db loans --add 1,2 --remove -", "901\n")
    rows = table("sql db 'SELECT amount, defaulted FROM loans WHERE id IN (1, 2, 901, 902) ORDER BY id'")
    assert [row[1] for row in rows] == [True, True, False, True]
    assert rows[2][0] == 5
    run("verify db")


def test_update_ignores_unknown_keys():
    assert "1 row updated" in run("update db loans -", "id,amount\n7,5\n901,5\n").err
    assert table("sql db 'SELECT id FROM loans WHERE amount = 5'") == [(7,)]


def test_a_table_in_a_schema_named_like_the_file():
    run("sql db 'CREATE SCHEMA db; CREATE TABLE db.db.more AS FROM loans'")
    run("create db db.more --decision defaulted")
    assert "3 rows deleted" in run("delete db more --where 'id < 4'").err
    assert "1 row went in" in run("stream db more", loan_lines(901)).err


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ("7 8,9 5000", ""),
        ("--where 'loans.id BETWEEN 7 AND 9'", ""),
        ("7 -", "8 9\r\n"),
        ("-", "id,class\n7,a\n8,b\n9,c\n"),
        ("-", "id\n--\n 7\n 8\n 9\n"),
    ],
)
def test_delete(arguments, stdin):
    assert "3 rows deleted" in run(f"delete db loans {arguments}", stdin).err
    assert keys() == set(range(1, 201)) - {7, 8, 9}


def test_a_text_key_is_never_split():
    run("create new t --from - --decision c --relation equivalence", 'id,x,c\na,1,y\nb,1,n\n"a,b",2,y\na b,2,n\n')
    run("delete new t a,b -", "a b\n")
    assert table("sql new 'SELECT id FROM t ORDER BY id'") == [("a",), ("b",)]


def test_text_keys_survive_a_pipe():
    run("create new t --from - --decision c --relation equivalence", "id,x,c\n@bob,1,y\n-a,1,n\nann,2,n\n")
    assert "--format csv" in run("delete new t -", run("regions new t").out, status=1).err
    run("delete new t -", run("boundary new t y --format csv").out)
    assert table("sql new 'SELECT id FROM t'") == [("ann",)]


def test_upsert_without_the_added_key_points_to_insert():
    run("create db t --from - --decision c", "x,c\n1,a\n2,b\n")
    assert "use insert" in run("upsert db t -", "x,c\n3,a\n", status=1).err


def test_stream_gives_the_same_regions_in_any_batches():
    Path("new.csv").write_text(loan_lines(*range(901, 906)))
    shutil.copy("db", "copy")
    with rsdb.connect("copy") as db:
        expected = db.model("loans").stream("new.csv").fetchall()
    assert table("stream db loans --batch-size 2", Path("new.csv").read_text()) == expected
    assert len(expected) == 10


@pytest.mark.parametrize(("bad", "named"), [("903,1\n", "ine 4"), ("901,1,1,1,1,rent,car,true\n", "901")])
def test_a_bad_row_ends_a_stream_and_earlier_batches_stay(bad, named):
    message = run("stream db loans --batch-size 2 --output out.json", loan_lines(901, 902) + bad, status=1).err
    assert named in message
    assert "2 rows went in" in message
    assert keys() - set(range(201)) == {901, 902}
    assert duckdb.sql("SELECT list(id) FROM 'out.json'").fetchall() == [([901, 901, 902, 902],)]


@pytest.mark.parametrize("command", ["stream db loans", "predict db loans -", "decide db loans -"])
def test_piped_rows_are_checked_against_the_tables_values(command):
    run("""sql db "UPDATE loans SET purpose = 'NA' WHERE id = 1" """)
    for old, new, remedy in [("rent", "Rent", "--allow-similar"), ("car", "NA", "--missing")]:
        assert remedy in run(command, loan_lines(901).replace(old, new), status=1).err
    run(f"{command} --allow-similar --missing ?", loan_lines(901).replace("rent,car", "Rent,NA"))


def test_a_streamed_json_line_may_omit_what_earlier_ones_had():
    row = rsdb.datasets.loans(1, first_id=901).to_pylist()[0]
    run("stream db loans --batch-size 1", f'{json.dumps(row)}\n{{"id": 902}}\n')
    assert table("sql db 'SELECT income FROM loans WHERE id = 902'") == [(None,)]
