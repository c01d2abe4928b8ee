"""Each command has help, and gives what its Python call gives."""

from dataclasses import fields
from pathlib import Path

import duckdb
import pytest
from commands import definition, invoke, keys, run, table
from rsdb.cli import base
from rsdb.cli.base import COMMANDS
from rsdb.cli.options import Output, ReadingFlags

import rsdb
from rsdb.io import ReadOptions

pytestmark = pytest.mark.usefixtures("loans_folder")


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
    assert ReadingFlags().keywords == {option.name: option.default for option in fields(ReadOptions)}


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
    write_outside("UPDATE _rsdb.m1_counts SET neighbors = neighbors + 1")
    assert "differs" in run("verify db", status=3).err
    run("rebuild db loans")
    run("verify db")


def test_a_parameter_cannot_hide_behind_a_shared_flag():
    def export(output: Output, format: str): ...

    with pytest.raises(TypeError, match='"format" is a parameter and a field of "output"'):
        base._flattened(export)


def test_pythons_names_and_fractions_work_too():
    assert "alpha=0.9, beta=0.1" in run("create-model db loans --name m --decision defaulted --thresholds .9,.1").err
    assert table("track-reduct db m --loss 1/2") == table("reduct db m --loss 0.5")
    assert table("execute db 'FROM m_reduct'")
    run("untrack-reduct db m")
    run("execute db 'FROM m_reduct'", status=1)
    run("drop-model db m")


def test_demo_leaves_a_database_that_verifies():
    assert "Verified" in run("demo kept --rows 500").out
    assert table("changes kept loans")
    run("verify kept")


@pytest.mark.parametrize("line", ["summary db t", "status db t", "explain db t 1"])
def test_output_is_utf8_in_any_locale(line):
    run("create db t --from - --decision c", "x,c\n1,是\n2,否\n")
    assert "是" in invoke(line.split(), locale="cp1252").out
