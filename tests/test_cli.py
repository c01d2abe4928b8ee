"""Each command gives what its Python call gives, and fails with one message and the right status."""

import json
import shutil
from contextlib import chdir
from dataclasses import fields
from fractions import Fraction
from pathlib import Path

import duckdb
import pytest
from commands import loan_lines, make_loans, run, table
from rsdb.cli import base
from rsdb.cli.base import COMMANDS
from rsdb.cli.options import Output, Reading

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance, Window
from rsdb.rows import ReadOptions


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("template")):
        make_loans()
    return folder


@pytest.fixture(autouse=True)
def folder(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def definition(model="loans"):
    with rsdb.connect("db", read_only=True) as db:
        return db.model(model)._stored().definition


def keys():
    return {key for (key,) in table("sql db 'SELECT id FROM loans'")}


def write_outside(sql):
    with duckdb.connect("db") as connection:
        connection.execute(sql)


def test_every_command_has_help_with_an_example():
    overview = run("--help").out
    for name, (_, function) in COMMANDS.items():
        assert name in overview
        assert f"rsdb {name}" in function.__doc__.partition("Example")[2], name
    assert "--mismatch-share" in run("create --help").out


def test_every_reading_option_is_a_flag():
    assert Reading().keywords == {option.name: option.default for option in fields(ReadOptions)}


def test_reading_commands_mirror_the_api():
    run("delete db loans 1 2 3 4 5 6 7 8 9")
    with rsdb.connect("db", read_only=True) as db:
        model = db.model("loans")
        assert table("regions db loans") == model.regions().fetchall()
        assert table("regions db loans --class true --region bnd") == model.regions(True, "BND").fetchall() != []
        assert table("summary db loans") == model.summary().fetchall()
        assert table("dependency db loans") == [(model.dependency(),)]
        assert table("neighbors db loans 17") == [(key,) for key in model.neighbors(17)]
        for name in ("lower", "upper", "boundary"):
            assert table(f"{name} db loans true") == [(key,) for key in getattr(model, name)(True)]
        assert [row[2:] for row in table("changes db loans")] == [row[2:] for row in model.changes().fetchall()] != []
    assert table("changes db loans --since 2") == []
    assert [row[:3] for row in table("models db")] == [("loans", "loans", "defaulted")]


def test_data_goes_to_a_file_or_standard_output_and_nothing_else_does():
    assert run("summary db loans --output s.parquet")[1:] == ("", "")
    assert duckdb.sql("FROM 's.parquet'").fetchall() == table("summary db loans")
    result = run("sql db 'DELETE FROM loans WHERE id < 3 RETURNING id' --format csv")
    assert result.out.split() == ["id", "1", "2"]
    assert "2 rows deleted" in result.err


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--radius 0.2 --p inf --missing value", {"relation": Neighborhood(0.2, float("inf"), "value")}),
        (
            "--relation tolerance --mismatch-share 0.2 --variable-precision 0.1",
            {"relation": Tolerance(0.2, 0.2), "thresholds": Thresholds.variable_precision(0.1)},
        ),
        (
            "--relation equivalence --bins 3 --window 50 --order-by amount --alpha 2/3 --beta .1 --ties defer",
            {
                "relation": Equivalence(3),
                "window": Window(50, "amount"),
                "thresholds": Thresholds(Fraction(2, 3), 0.1, "defer"),
            },
        ),
        (
            "--relation dominance --credibility 0.8 --cost amount,defaulted --order housing=rent,mortgage,own "
            "--upper own_cone --class-thresholds >=false=0.9,0.1 --duration 120",
            {
                "relation": Dominance(
                    0.8, ["amount", "defaulted"], {"housing": ["rent", "mortgage", "own"]}, upper="own_cone"
                ),
                "class_thresholds": {">=false": Thresholds(0.9, 0.1)},
                "window": Window(duration=120),
            },
        ),
        (
            "--accept 0,10 --defer 1,1 --reject 4,0 --exclude purpose --exclude housing --nominal years_employed "
            "--ranges income=0,2e5 --keep-changes 3 --max-stored-pairs 0",
            {
                "thresholds": Thresholds.from_costs((0, 10), (1, 1), (4, 0)),
                "exclude": ["purpose", "housing"],
                "nominal": ["years_employed"],
                "ranges": {"income": (0, 200_000)},
                "keep_changes": 3,
                "max_stored_pairs": 0,
            },
        ),
        ("--attributes income,amount --scale none", {"attributes": ["income", "amount"], "scale": "none"}),
    ],
)
def test_create_takes_the_options_of_create_model(flags, options):
    run(f"create db loans --name m --decision defaulted {flags}")
    with rsdb.connect() as db:
        db.load("loans", "loans.csv")
        expected = db.create_model("loans", "defaulted", name="m", **options)._stored().definition
    assert definition("m").to_json() == expected.to_json()


def test_create_from_reads_with_flags_and_tells_the_two_meanings_of_missing_apart():
    flags = "--no-header --names k,x,c --key k --decision c --radius 1 --missing value --missing none"
    run(f"create new t --from - {flags}", "1;0,5;a\n2;none;b\n")
    assert table("sql new 'FROM t'") == [(1, 0.5, "a"), (2, None, "b")]
    assert table("neighbors new t 2") == [(2,)]


@pytest.mark.parametrize(
    "line",
    [
        "load new t absent.csv",
        "create new t --from loans.csv --decision absent",
        "create new t --decision defaulted",
        "summary new loans",
        "insert new loans loans.csv",
        "sql new 'SELECT 1'",
        "sql new 'CREATE TABLE t AS FROM absent'",
        "stream new loans loans.csv",
        "migrate new",
    ],
)
def test_a_failure_leaves_no_new_file(line):
    assert run(line, status=1).err.startswith("Error: ")
    assert not list(Path().glob("new*"))


def test_a_failed_create_from_leaves_an_old_database_as_it_was():
    run("create db more --from loans.csv --decision absent", status=1)
    assert "more" not in run("sql db 'SHOW TABLES'").out
    assert len(keys()) == 200


def test_insert_upsert_and_move():
    assert "2 rows inserted" in run("insert db loans -", loan_lines(901, 902)).err
    assert "1 row updated" in run("upsert db loans - --input-format jsonl", '{"id": 901, "amount": 5}').err
    run("move db loans --add 1,2 --remove -", "901\n")
    rows = table("sql db 'SELECT amount, defaulted FROM loans WHERE id IN (1, 2, 901, 902) ORDER BY id'")
    assert [row[1] for row in rows] == [True, True, False, True]
    assert rows[2][0] == 5
    run("verify db")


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


def test_sql_that_leaves_a_transaction_open_fails():
    assert "COMMIT" in run("sql db -", "BEGIN; DELETE FROM loans", status=1).err
    assert len(keys()) == 200


def test_configure_keeps_what_no_flag_names():
    run("configure db loans --p 1 --missing value --ties defer --class-thresholds true=0.6,0.1")
    run("configure db loans --alpha 0.9 --radius 0.4 --class-thresholds false=0.7,0.3,accept")
    now = definition()
    assert (now.relation, now.thresholds) == (Neighborhood(0.4, 1, "value"), Thresholds(0.9, 0.2, "defer"))
    assert now.class_thresholds == {"true": Thresholds(0.6, 0.1, "defer"), "false": Thresholds(0.7, 0.3, "accept")}
    run("configure db loans --relation tolerance --class-thresholds true= --accept 0,10 --defer 1,1 --reject 4,0")
    run("configure db loans --reject 6,0")
    now = definition()
    assert (now.relation, list(now.class_thresholds)) == (Tolerance(0.4, 0, "value"), ["false"])
    assert now.thresholds == Thresholds.from_costs((0, 10), (1, 1), (6, 0), "defer")
    run("verify db loans")


def test_a_reader_writes_only_to_catch_up():
    before = Path("db").read_bytes()
    with duckdb.connect("db", read_only=True):  # With which no writer could share the file.
        for line in ("summary db loans", "sql db 'FROM loans_summary'", "verify db", "models db"):
            run(line)
    assert Path("db").read_bytes() == before
    write_outside("DELETE FROM loans WHERE id > 150")
    assert sum(row[1] for row in table("summary db loans")) == 150


def test_timeout_and_cluster_reach_connect(monkeypatch):
    given, connect = [], rsdb.connect
    monkeypatch.setattr(rsdb, "connect", lambda path, **options: given.append(options) or connect(path))
    run("rebuild db loans --timeout 3 --cluster scheduler")
    assert given == [{"read_only": False, "timeout": 3, "cluster": "scheduler"}]


def test_refresh_rebuild_migrate_and_drop():
    write_outside("DELETE FROM loans WHERE income > 60000")
    assert "deleted" in run("refresh db").err
    run("rebuild db loans --rescale")
    assert int(definition().columns[0].high) <= 60_000
    assert "format" in run("migrate db loans").err
    run("drop db loans")
    assert table("models db") == []
    assert keys()


def test_verify_exits_with_3_on_a_difference():
    write_outside("UPDATE _rsdb.m1_counts SET support = support + 1")
    assert "differs" in run("verify db", status=3).err
    run("rebuild db loans")
    run("verify db")


@pytest.mark.parametrize(
    "line",
    [
        "summary db absent",
        "lower db loans maybe",
        "neighbors db loans 5000",
        "changes db loans --since 9",
        "insert db loans loans.csv",
        "delete db loans --where 'true; DROP TABLE loans'",
        "configure db loans --beta 0.9",
        "sql db 'SELEC 1'",
        "sql db 'DELETE FROM loans' --output db",
        "summary loans.csv loans",
        "demo db",
    ],
)
def test_a_refusal_is_one_message_and_changes_nothing(line):
    result = run(line, status=1)
    assert (result.out, result.err.count("Error: ") > 0, "Traceback" in result.err) == ("", True, False)
    assert len(keys()) == 200


@pytest.mark.parametrize(
    "line",
    [
        "frobnicate",
        "delete db loans",
        "delete db loans 1 --where true",
        "move db loans",
        "configure db loans",
        "configure db loans --bins 3",
        "configure db loans --alpha high",
        "configure db loans --alpha 0.9 --variable-precision 0.1",
        "configure db loans --accept 0,1",
        "create db loans --decision defaulted --ranges income",
        "create db loans --decision defaulted --no-header",
        "summary db loans --format xml",
    ],
)
def test_wrong_usage_exits_with_2(line):
    assert run(line, status=2).out == ""


def test_a_parameter_cannot_hide_behind_a_shared_flag():
    def export(output: Output, format: str): ...

    with pytest.raises(TypeError, match='"format" is a parameter and a field of "output"'):
        base._flattened(export)


def test_upsert_without_the_added_key_points_to_insert():
    run("create db t --from - --decision c", "x,c\n1,a\n2,b\n")
    assert "use insert" in run("upsert db t -", "x,c\n3,a\n", status=1).err


def test_pythons_names_and_fractions_work_too():
    assert "alpha=0.9, beta=0.1" in run("create-model db loans --name m --decision defaulted --thresholds .9,.1").err
    assert table("track-reduct db m --loss 1/2") == table("reduct db m --loss 0.5")
    assert table("execute db 'FROM m_reduct'")
    run("untrack-reduct db m")
    run("execute db 'FROM m_reduct'", status=1)
    run("drop-model db m")


def test_a_message_cannot_steer_the_terminal():
    assert "\x1b" not in run("summary db '\x1b[2J'", status=1).err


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


def test_demo_leaves_a_database_that_verifies():
    assert "Verified" in run("demo kept --rows 500").out
    assert table("changes kept loans")
    run("verify kept")
