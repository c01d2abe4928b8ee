"""`rsdb rules` and `rsdb report` give what their Python calls give."""

from pathlib import Path

import pytest
from commands import run, table

import rsdb

pytestmark = pytest.mark.usefixtures("loans_folder")


def test_rules_come_in_every_format():
    with rsdb.connect("db", read_only=True) as db:
        rules = db.model("loans").rules
        rows = rules(True, "certain", min_support=2).fetchall()
        text, case = rules(format="text"), rules(format="sql")
    assert table("rules db loans --class true --kind certain --min-support 2") == rows != []
    assert run("rules db loans --format text --limit 0").out == f"{text}\n"
    run("rules db loans --output triage.sql")
    assert Path("triage.sql").read_text(encoding="utf-8") == f"{case}\n"
    assert "limit of 2 rules" in run("rules db loans --limit 2").err
    assert "the database itself" in run("rules db loans --format sql --output db", status=1).err


def test_the_report_goes_to_a_file_or_to_standard_output():
    assert run("report db loans page.html").out == ""
    assert "<h1>loans</h1>" in Path("page.html").read_text(encoding="utf-8")
    assert run("report db loans -").out.startswith("<!doctype html>")
    run("report db loans", status=2)
    assert "the database itself" in run("report db loans -o db", status=1).err
