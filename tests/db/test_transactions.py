"""Transactions: rsdb's own, the user's, a caller's on a lent connection, and those of other threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from jobs import check, keys, other_client, row

import rsdb
from rsdb.errors import ConflictError

FIRST = list(range(9))


@pytest.fixture
def lent(file):
    with duckdb.connect(file) as connection, rsdb.connect(connection) as db:
        yield connection, db


def heard(model):
    changes = []
    model.on_change(changes.append)
    return changes


def test_a_block_sees_its_writes_and_commits_them_together(job):
    model, client = job.model("t"), other_client(job)
    changes = heard(model)
    with job.transaction():
        model.insert([row(20)])
        job.execute("DELETE FROM t WHERE id = 0")
        assert job.execute("SELECT min(id), max(id) FROM t_regions") == [(1, 20)]
        assert (keys(client), changes) == (FIRST, [])
    assert [(change.inserted, change.deleted) for change in changes] == [(1, 0), (0, 1)]
    check(client)


def test_a_rollback_fires_no_callback(job):
    changes = heard(job.model("t"))
    job.execute("BEGIN; DELETE FROM t; ROLLBACK")
    with pytest.raises(ZeroDivisionError), job.transaction():
        job.model("t").delete(1)
        raise ZeroDivisionError
    job.model("t").delete(99)
    assert (changes, keys(other_client(job))) == ([], FIRST)


def test_input_that_is_refused_before_any_write_leaves_the_transaction_usable(job):
    model = job.model("t")
    refused = [
        lambda: model.insert([{"id": 21, "xx": 1}]),
        lambda: model.upsert([row(1), row(1)]),
        lambda: model.regions("nothing"),
        lambda: job.execute("SELEC 1"),
        lambda: job.execute("BEGIN"),
        lambda: job.create_model("t", "nothing", name="u"),
    ]
    with job.transaction():
        model.insert([row(20)])
        for call in refused:
            with pytest.raises(rsdb.Error):
                call()
    assert keys(other_client(job)) == [*FIRST, 20]


@pytest.mark.parametrize(
    "failing",
    [
        lambda db: db.model("t").insert([row(1)]),
        lambda db: db.execute("UPDATE t SET x = 'inf'; FROM t_summary"),
        lambda db: db.execute("SELECT nothing"),
        lambda db: db.sql("SELECT class::INTEGER FROM t").fetchall(),
        lambda db: db._session.connection.execute("SELECT nothing"),
    ],
)
@pytest.mark.parametrize("typed", [False, True])
def test_a_failed_transaction_raises_at_its_commit(job, failing, typed):
    changes = heard(job.model("t"))

    def work():
        job.model("t").insert([row(20)])
        with pytest.raises((rsdb.Error, duckdb.Error)):
            failing(job)
        with pytest.raises(rsdb.Error, match="aborted"):
            job.model("t").summary()

    with pytest.raises(rsdb.Error, match="rolled back"):
        if typed:
            job.execute("BEGIN")
            work()
            job.execute("COMMIT")
        else:
            with job.transaction():
                work()
    assert (changes, keys(other_client(job))) == ([], FIRST)
    assert job.model("t").delete(1).version == 2


@pytest.mark.parametrize("commits", [True, False])
def test_a_callers_transaction_is_joined(lent, commits):
    connection, db = lent
    model = db.model("t")
    changes = heard(model)
    connection.begin()
    connection.execute("DELETE FROM t WHERE id = 0")
    with db.transaction():
        model.insert([row(20)])
    db.execute("DELETE FROM t WHERE id = 1")
    check(connection)
    assert (keys(connection.cursor()), changes) == (FIRST, [])
    connection.commit() if commits else connection.rollback()
    db.close()
    assert keys(connection) == ([*FIRST[2:], 20] if commits else FIRST)
    assert len(changes) == (3 if commits else 0)
    check(connection)


def test_a_caller_cannot_commit_half_a_write(lent):
    connection, db = lent
    connection.begin()
    with pytest.raises(rsdb.Error, match="infinite"):
        db.model("t").insert([row(20, x=float("inf"))])
    connection.commit()
    assert keys(connection) == FIRST
    assert db.model("t").delete(1).deleted == 1


def test_a_block_that_the_caller_ended_raises(lent):
    connection, db = lent
    with pytest.raises(rsdb.Error, match="ended"), db.transaction():
        db.model("t").delete(1)
        connection.rollback()
    assert keys(connection) == FIRST


def test_closing_rolls_back_only_what_rsdb_began(lent):
    connection, db = lent
    model = db.model("t")
    connection.begin()
    model.delete(1)
    db.close()
    db.close()
    connection.commit()
    with rsdb.connect(connection) as again:
        again.execute("BEGIN; DELETE FROM t")
    assert keys(connection) == [0, *FIRST[2:]]
    for call in (db.models, model.summary, lambda: model.version, lambda: db.execute("SELECT 1")):
        with pytest.raises(rsdb.Error, match="closed"):
            call()


def test_a_failing_callback_undoes_nothing_and_silences_no_other(job):
    model = job.model("t")
    model.on_change(lambda change: 1 / 0)
    changes = heard(model)
    with pytest.raises(ZeroDivisionError) as raised:
        model.delete(1)
    assert "committed" in raised.value.__notes__[0]
    assert (len(changes), 1 in keys(other_client(job))) == (1, False)


def test_callbacks_may_write_and_hear_changes_in_order(job):
    model = job.model("t")
    model.on_change(lambda change: change.inserted and model.delete(0))
    changes = heard(model)
    model.insert([row(20)])
    assert [change.version for change in changes] == [2, 3]


def test_a_dropped_model_says_so_and_loses_its_callbacks(job):
    model = job.model("t")
    changes = heard(model)
    job.drop_model("t")
    for call in (model.summary, model.status, lambda: model.delete(1), lambda: model.on_change(print)):
        with pytest.raises(rsdb.Error, match='no model "t"'):
            call()
    job.create_model("t", "class").delete(1)
    assert (changes, model.version) == ([], 2)


@pytest.mark.parametrize("sharing", ["file", "connection", "one each"])
def test_threads_lose_nothing(file, sharing):
    with duckdb.connect(file) as connection, rsdb.connect(connection if sharing == "connection" else file) as shared:

        def work(first):
            db = rsdb.connect(file) if sharing == "one each" else shared
            model = db.model("t")
            model.insert(iter([row(first)]))
            db.execute("INSERT INTO t VALUES (?, 0.2, 'a')", [first + 1])
            if sharing == "one each":
                model.upsert([row(first + 2)])
            else:
                with db.transaction():
                    model.insert([row(first + 2), row(first + 3)])
                    model.delete(first + 3)
            assert first in model.neighbors(first + 2)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(10, 70, 10)))
        assert keys(connection) == FIRST + [first + step for first in range(10, 70, 10) for step in range(3)]
        check(connection)


def test_other_threads_read_the_committed_state_and_wait_to_write(file):
    with rsdb.connect(file, timeout=0.05) as db, ThreadPoolExecutor(1) as pool, db.transaction():
        model = db.model("t")
        model.delete([1, 2])
        assert len(pool.submit(lambda: model.regions().fetchall()).result()) == 18
        with pytest.raises(ConflictError, match="Another thread"):
            pool.submit(model.delete, 3).result()


def test_a_write_is_retried_until_its_rival_commits(job, file):
    with rsdb.connect(file, timeout=0) as hasty, rsdb.connect(other_client(job)) as rival:
        rival.execute("BEGIN; DELETE FROM t WHERE id = 1")
        with pytest.raises(ConflictError):
            hasty.model("t").insert([row(20)])
        timer = threading.Timer(0.2, rival.execute, ["COMMIT"])
        timer.start()
        assert job.model("t").delete(key for key in [2]).deleted == 1
        timer.join()
    assert keys(other_client(job)) == [0, *FIRST[3:]]
    check(other_client(job))
