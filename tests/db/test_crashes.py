"""Whatever stops a write, the file holds the old state or the new one, and every write that was acknowledged."""

import itertools
import random
import signal
import sys
import time

import duckdb
import pytest
from jobs import check, keys, other_client, python, row

import rsdb
from rsdb.db.session import Session

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

WRITES = {
    "insert": lambda db: db.model("t").insert([row(20), row(21, cls="new")]),
    "upsert": lambda db: db.model("t").upsert([row(1), row(20)]),
    "sql": lambda db: db.execute("DELETE FROM t WHERE id IN (2, 3)"),
    "configure": lambda db: db.model("t").configure(thresholds=rsdb.Thresholds(0.9, 0.1)),
    "retype": lambda db: db.execute("ALTER TABLE t ALTER id TYPE BIGINT"),
    "drop": lambda db: db.drop_model("t"),
}
WRITER = """
import itertools, sys, jobs, rsdb
if len(sys.argv) > 2:
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
with rsdb.connect(sys.argv[1]) as db:
    try:
        for key in itertools.count(db.execute("SELECT max(id) + 1 FROM t")[0][0], 2):
            db.model("t").insert([jobs.row(key, key % 11 / 11), jobs.row(key + 1, key % 7 / 7, "a")])
            print(key + 1)
            if key % 5 == 0:
                db.execute("CHECKPOINT")
    except rsdb.Error:
        print("refused")
"""
BUILDER = """
import signal, sys, rsdb
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background would ignore it.
with rsdb.connect(sys.argv[1]) as db:
    db.execute("CREATE VIEW slow AS SELECT i AS id, i / 9 AS x, i % 2 AS class FROM range(20_000_000) AS r (i)")
    try:
        print()
        db.create_model("slow", "class")
    except KeyboardInterrupt:
        print(db.models(), db.model("t").delete(1).deleted)
"""


def everything(client):
    tables = client.execute("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
    return {table: client.execute(f"FROM {table} ORDER BY ALL").fetchall() for (table,) in tables}


@pytest.mark.parametrize("write", WRITES)
def test_a_failure_at_each_statement_in_turn_changes_nothing(job, write, monkeypatch):
    client, perform, changes = other_client(job), Session._perform, []
    job.model("t").on_change(changes.append)
    before = everything(client)
    for last in itertools.count():
        steps, failure = itertools.count(), [duckdb.IOException("IO Error"), KeyboardInterrupt()][last % 2]

        def failing(*arguments, steps=steps, last=last, failure=failure):
            result = perform(*arguments)
            if next(steps) == last:
                raise failure
            return result

        monkeypatch.setattr(Session, "_perform", failing)
        try:
            WRITES[write](job)
            break
        except rsdb.Error, KeyboardInterrupt:
            assert (everything(client), changes) == (before, [])
    assert last > 8
    assert everything(client) != before


def check_acknowledged(file, output):
    with duckdb.connect(file) as client:
        check(client)
        found = keys(client)
    assert found == list(range(len(found))) and len(found) % 2  # No gap, and no half of a pair.
    assert max(map(int, output), default=0) in found
    with rsdb.connect(file) as db:
        assert db.model("t").verify()


@posix
def test_kill_at_random_moments(file):
    moments = random.Random(5)
    for _ in range(3):
        with python(WRITER, file) as writer:
            output = [writer.stdout.readline()]
            time.sleep(moments.uniform(0, 0.3))
            writer.kill()
            output += writer.stdout.read().split()
        assert writer.returncode == -signal.SIGKILL
        check_acknowledged(file, output)


@posix
@pytest.mark.parametrize("room", [0.02, 1.1])
def test_a_full_disk(file, room):
    """The smaller limit stops the log, and the larger a checkpoint."""
    with python(WRITER, file, int(file.stat().st_size * room)) as writer:
        *output, last = writer.stdout.read().split()
    assert (last, writer.returncode) == ("refused", 0)
    check_acknowledged(file, output)


@posix
def test_ctrl_c_in_a_long_build(file):
    with python(BUILDER, file) as builder:
        builder.stdout.readline()
        time.sleep(0.1)
        builder.send_signal(signal.SIGINT)
        try:
            assert builder.communicate(timeout=60)[0] == "['t'] 1\n"
        finally:
            builder.kill()
    with duckdb.connect(file) as client:
        check(client)
