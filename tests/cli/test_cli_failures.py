"""A command fails with one message and the right status, and changes nothing."""

from pathlib import Path

import pytest
from commands import keys, loan_lines, run

import rsdb

pytestmark = pytest.mark.usefixtures("loans_folder")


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


def test_sql_that_leaves_a_transaction_open_fails():
    assert "COMMIT" in run("sql db -", "BEGIN; DELETE FROM loans", status=1).err
    assert len(keys()) == 200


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
        "summary db loans --output db",
        "rules db loans --format text --output db",
        "stream db loans loans.csv --output db",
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


@pytest.mark.parametrize("verb", ["insert", "stream"])
def test_a_lack_of_memory_is_one_message(monkeypatch, verb):
    monkeypatch.setattr(rsdb.Model, verb, lambda *_, **__: bytearray(2**62))
    message = run(f"{verb} db loans -", loan_lines(901), status=1).err
    assert message.startswith("Error: There is not enough memory.") and message.count("Error") == 1


def test_a_message_cannot_steer_the_terminal():
    assert "\x1b" not in run("summary db '\x1b[2J'", status=1).err
