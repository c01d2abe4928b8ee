"""A small table `t` with a model on it, as an ETL job would meet it, and the check that the model is right."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from reference import Reference
from worlds import as_dict

import rsdb

SETTINGS = {"relation": rsdb.Neighborhood(0.25), "thresholds": rsdb.Thresholds(0.7, 0.3)}
FIRST_ROWS = [{"id": key, "x": key / 8, "class": "ab"[key % 3 == 0]} for key in range(9)]
REFERENCE = Reference(FIRST_ROWS, ["x"], **SETTINGS)
VIEWS = ["regions", "summary", "neighbors", "changes"]


def fill(db, table="t"):
    db.execute(f"CREATE TABLE {table} (id INTEGER, x DOUBLE, class VARCHAR)")
    db.execute(f"INSERT INTO {table} SELECT i, i / 8, if(i % 3 = 0, 'b', 'a') FROM range(9) AS numbers (i)")


def watch(db, table="t", **options):
    return db.create_model(table, "class", **SETTINGS, **options)


def start(db):
    fill(db)
    return watch(db)


def row(key, x=0.5, cls="b"):
    return {"id": key, "x": x, "class": cls}


def other_client(db):
    return db._session.connection.cursor()


def state_of(model):
    """Return what is stored about a model, for the tests of a single folder."""
    return model._session.call(model._maintainer.stored_state, model.name)


def keys(connection, table="t"):
    return [key for (key,) in connection.execute(f"SELECT id FROM {table} ORDER BY id").fetchall()]


def check(connection, table="t", view=None):
    """The view, read without rsdb, against brute force on the table's rows."""
    rows = [row(*values) for values in connection.execute(f"SELECT id, x, class FROM {table}").fetchall()]
    assert as_dict(connection.execute(f"FROM {view or table + '_regions'}")) == REFERENCE.regions(rows)


def check_refuses(connection, query="FROM t_regions"):
    with pytest.raises(duckdb.Error, match="rsdb refresh"):
        connection.execute(query).fetchone()


def python(code, *arguments):
    """Another process, which can import this module."""
    folders = [str(Path(__file__).parent), str(Path(rsdb.__file__).parents[1])]
    command = [sys.executable, "-u", "-c", code, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)}, **pipes)
