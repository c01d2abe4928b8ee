"""rsdb scans a table only when another connection may have written, and always does then."""

import logging
import os
import threading

import duckdb
import pytest
from jobs import check, other_client, row, start

import rsdb

READING = "SELECT txid_current(), count FROM duckdb_connection_count()"
INSERT = "INSERT INTO t VALUES (50, 0.5, 'a')"


@pytest.fixture
def scans(caplog):
    """Return a function that tells how many scans there were since it was last called."""
    caplog.set_level(logging.DEBUG, "rsdb.sql")

    def count():
        found = sum(record.args[1].startswith("SELECT coalesce(sum((hash(") for record in caplog.records)
        caplog.clear()
        return found

    return count


def test_duckdb_numbers_every_transaction_and_counts_every_connection():
    with duckdb.connect() as connection:
        ((first, count),) = connection.execute(READING).fetchall()
        assert (count, connection.execute(READING).fetchall()) == (1, [(first + 1, 1)])
        with connection.cursor() as other:
            other.execute("CREATE TABLE t (id INTEGER)")
            assert connection.execute(READING).fetchall() == [(first + 3, 2)]
        assert connection.execute(READING).fetchall() == [(first + 4, 1)]


def test_duckdb_takes_its_snapshot_at_the_reading():
    with duckdb.connect() as connection, connection.cursor() as other:
        connection.execute("CREATE TABLE t (id INTEGER); BEGIN").execute(READING).fetchall()
        other.execute("INSERT INTO t VALUES (1)")
        assert connection.execute("FROM t").fetchall() == []


def test_rsdbs_own_calls_scan_nothing(job, scans):
    model = job.model("t")
    job.execute("CREATE TABLE other (id INTEGER)")
    assert (model.insert([row(20)]).inserted, scans() > 0) == (1, True)
    model.update([row(20, 0.1)])
    model.summary().fetchall()
    model.stream([row(21)]).fetchall()
    model.delete([20, 21])
    model.decide([row(21)]).fetchall()
    model.neighbors(1)
    job.execute(f"{INSERT}; UPDATE t SET x = 0 WHERE id = 50; DELETE FROM t WHERE id = 50")
    job.execute("INSERT INTO other VALUES (1); FROM t_regions WHERE id = 1")
    with job.transaction():
        job.execute(INSERT)
    assert scans() == 0
    check(other_client(job))


def comes_and_goes(db, before):
    before()
    with other_client(db) as client:
        client.execute(INSERT)


def stays_open(db, before):
    client = other_client(db)
    before()
    return client.execute(INSERT)


def commits_late_and_goes(db, before):
    with other_client(db) as client:
        client.execute(f"BEGIN; {INSERT}")
        before()
        client.commit()


def checkpoints(db, before):
    db.execute("CHECKPOINT")
    before()
    with other_client(db) as client:
        client.execute(f"{INSERT}; CHECKPOINT")


def writes_through_a_relation(db, before):
    relation = db.sql("SELECT 50, 0.5, 'a'")
    before()
    relation.insert_into("t")


@pytest.mark.parametrize("last_call", ["read", "write"])
@pytest.mark.parametrize("where", ["file", "memory", "lent"])
@pytest.mark.parametrize(
    "other", [comes_and_goes, stays_open, commits_late_and_goes, checkpoints, writes_through_a_relation]
)
def test_every_other_write_is_noticed(tmp_path, other, where, last_call):
    path = tmp_path / "a.duckdb"
    with rsdb.connect({"file": path, "memory": ":memory:"}.get(where) or duckdb.connect(path)) as db:
        model = start(db)

        def before():
            model.insert([row(20)]) if last_call == "write" else model.dependency()

        held = other(db, before)  # noqa: F841  # It keeps a connection open.
        assert 50 in model.neighbors(4)


def test_a_relations_write_is_noticed_though_it_began_before_the_last_call(db):
    model, has_begun, may_end = start(db), threading.Event(), threading.Event()

    def wait(key: int) -> int:
        has_begun.set()
        return key if may_end.wait(30) else 0

    db._session.connections.for_results().create_function("wait", wait, side_effects=True)
    writer = threading.Thread(target=db.sql("SELECT wait(50), 0.5, 'a'").insert_into, args=["t"])
    writer.start()
    has_begun.wait(30)
    assert 50 not in model.neighbors(4) + model.neighbors(5)
    may_end.set()
    writer.join()
    assert 50 in model.neighbors(4)


def test_a_write_is_noticed_that_a_generator_of_rows_makes_on_a_lent_connection():
    with duckdb.connect() as connection:
        model = start(rsdb.connect(connection))

        def rows():
            connection.execute(INSERT)
            yield row(20)

        model.insert(rows())
        assert 50 in model.neighbors(4)


def test_a_write_is_noticed_where_only_the_files_time_changes(file):
    os.utime(file, (0, 0))
    with rsdb.connect(file) as db:
        db.model("t").summary().fetchall()
        with other_client(db) as client:
            client.execute(f"{INSERT}; CHECKPOINT")
        assert 50 in db.model("t").neighbors(4)


def test_a_write_is_noticed_in_a_database_without_a_log(file):
    os.utime(file, (0, 0))
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{file}' AS job (RECOVERY_MODE no_wal_writes); USE job")
        model = rsdb.connect(connection).model("t")
        model.dependency()
        connection.execute(INSERT)
        assert 50 in model.neighbors(4)


def test_a_write_reports_no_flip_to_a_region_that_never_existed(db):
    db.execute(
        "CREATE TABLE t AS FROM (VALUES (1, 'p', 'a'), (2, 'p', 'a'), (3, 'q', 'b'), (7, 'r', 'a')) AS t (id, x, y)"
    )
    model = db.create_model("t", "y")
    other_client(db).execute("UPDATE t SET y = 'b' WHERE id IN (1, 2)")
    assert model.insert([{"id": 4, "x": "p", "y": "b"}]).flips.fetchall() == []
    assert {flip[-1] for flip in model.changes().fetchall()} == {"POS", "NEG"}
