"""SQLAlchemy engines: Core, the ORM and pandas fire the triggers in their own transactions."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import sqlalchemy as sa
from jobs import check, check_refuses, keys, other_client, row, start
from sqlalchemy import orm

import rsdb

FIRST = list(range(9))
INSERT = sa.text("INSERT INTO t VALUES (:id, :x, :class)")


class Base(orm.DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "t"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True, autoincrement=False)
    x: orm.Mapped[float] = orm.mapped_column(sa.Double)
    cls: orm.Mapped[str] = orm.mapped_column("class")


@pytest.fixture
def engine(file):
    engine = sa.create_engine(f"duckdb:///{file}", pool_size=1, max_overflow=0)
    yield engine
    engine.dispose()


@pytest.fixture
def db(engine):
    with rsdb.connect(engine) as database:
        yield database


def test_core_reads_its_writes_and_commits_them_with_the_model(engine, db):
    changes, client = [], other_client(db)
    db.model("t").on_change(changes.append)
    with engine.begin() as connection:
        connection.execute(INSERT, [row(20), row(21)])
        assert connection.scalar(sa.text("SELECT max(id) FROM t_regions")) == 21
        gone = connection.execute(sa.delete(Row).where(Row.id < 2).returning(Row.id))
        assert (keys(client), changes) == (FIRST, [])
        assert connection.scalar(sa.text("SELECT min(id) FROM t_regions")) == 2
        assert sorted(gone.scalars()) == [0, 1]
        assert connection.execute(sa.update(Row).values(x=0).where(Row.id > 7)).rowcount == 3
    assert [(change.inserted, change.deleted, change.updated) for change in changes] == [
        (2, 0, 0),
        (0, 2, 0),
        (0, 0, 3),
    ]
    assert {flip[0] for flip in changes[-1].flips.fetchall()} == {4}
    check(client)


def test_orm_sessions(engine, db):
    changes = []
    db.model("t").on_change(changes.append)
    with orm.Session(engine) as session:
        session.add(Row(id=30, x=0.5, cls="a"))
        session.flush()
        session.execute(sa.text("FROM t_summary"))
        session.rollback()
        assert changes == []
        session.add(Row(id=20, x=0.5, cls="b"))
        session.get(Row, 1).cls = "b"
        session.delete(session.get(Row, 2))
        session.commit()
    assert keys(other_client(db)) == [0, 1, *FIRST[3:], 20]
    check(other_client(db))


@pytest.mark.parametrize(("mode", "size"), [("append", 11), ("replace", 2)])
def test_pandas(engine, db, mode, size):
    pd.DataFrame([row(20), row(21)]).to_sql("t", engine, if_exists=mode, index=False)
    check(other_client(db))
    assert len(pd.read_sql("FROM t_regions WHERE class = 'b'", engine)) == size


def test_autocommit_and_typed_commits(engine, db):
    client = other_client(db)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        assert connection.scalar(sa.text("DELETE FROM t WHERE id = 1 RETURNING x")) == 0.125
        check(client)
        with pytest.raises(rsdb.Error, match="two rows"):
            connection.execute(INSERT, row(2))
        with pytest.raises(sa.exc.DBAPIError):
            connection.exec_driver_sql("DELETE FROM nowhere")
        connection.execute(INSERT, row(20))
    with engine.connect() as connection:
        for sql in (
            "DELETE FROM t WHERE id = 2",
            "COMMIT",
            "DELETE FROM t WHERE id = 3",
            "BEGIN; DELETE FROM t WHERE id = 4; END",
        ):
            connection.exec_driver_sql(sql)
            check(client)
    assert keys(client) == [0, *FIRST[5:], 20]


@pytest.mark.parametrize("sql", ["UPDATE t SET x = 'inf'", "DROP TABLE t", "SELECT nothing"])
def test_a_refusal_or_an_aborted_transaction_raises_at_commit(engine, db, sql):
    with pytest.raises(rsdb.Error), engine.begin() as connection:
        connection.execute(INSERT, row(20))
        try:
            connection.exec_driver_sql(sql)
        except sa.exc.DBAPIError:
            assert sql == "SELECT nothing"
    with engine.begin() as connection:
        connection.execute(INSERT, row(21))
    assert keys(other_client(db)) == [*FIRST, 21]
    check(other_client(db))


def test_an_unfit_model_blocks_no_write_and_takes_the_correction(engine, db):
    other_client(db).execute("UPDATE t SET x = 'inf' WHERE id = 1")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (note VARCHAR)")
    with engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM t WHERE id = 1")
    check(other_client(db))


def test_each_outlives_the_other(engine, db):
    engine.dispose()
    db.model("t").delete(1)
    db.close()
    with engine.begin() as connection:
        connection.execute(INSERT, row(20))
    check_refuses(engine.raw_connection().dbapi_connection)


def test_an_engine_in_memory():
    engine = sa.create_engine("duckdb:///:memory:")
    with rsdb.connect(engine) as db:
        start(db)
        with engine.begin() as connection:
            connection.execute(INSERT, row(20))
        check(other_client(db))
    assert len(pd.read_sql("FROM t_regions", engine)) == 20
    with pytest.raises(rsdb.Error, match="DuckDB"):
        rsdb.connect(sa.create_engine("sqlite://"))


def test_a_later_listener_can_veto_the_commit(engine, db):
    changes = []
    db.model("t").on_change(changes.append)

    def veto(_):
        raise KeyError

    sa.event.listen(engine, "commit", veto)
    with pytest.raises(KeyError), engine.begin() as connection:
        connection.execute(INSERT, row(20))
    assert (keys(other_client(db)), changes) == (FIRST, [])
    check(other_client(db))


def test_a_conflict_at_the_commit_keeps_its_sqlalchemy_type(engine, db):
    db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY)")
    with pytest.raises(sa.exc.DBAPIError), engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO notes VALUES (1)")
        other_client(db).execute("INSERT INTO notes VALUES (1)")
    with engine.begin() as connection:
        connection.execute(INSERT, row(20))
    check(other_client(db))


def test_connecting_and_closing_disturb_no_thread_that_uses_the_engine(file):
    engine, done = sa.create_engine(f"duckdb:///{file}"), threading.Event()

    def write():
        for key in range(20, 60):
            with engine.begin() as connection:
                connection.execute(INSERT, row(key))
        done.set()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            with rsdb.connect(engine):
                done.wait(0.005)
        writing.result()
    with rsdb.connect(engine) as db:
        assert (db.model("t").verify(), keys(other_client(db))) == (True, [*FIRST, *range(20, 60)])
    engine.dispose()
