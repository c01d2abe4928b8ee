"""A prepared insert gives what a newly planned one would, whatever has changed since it was planned."""

from contextlib import suppress

import duckdb
from jobs import check, fill, other_client, row, start, watch

import rsdb


def test_it_follows_changes_to_the_table(job):
    model = job.model("t")
    model.insert([row(20)])
    job.execute("ALTER TABLE t ADD COLUMN note VARCHAR DEFAULT 'new'")
    model.insert([row(21)])
    with suppress(KeyError), job.transaction():
        job.execute("ALTER TABLE t ALTER note SET DEFAULT 'undone'; ALTER TABLE t ALTER x TYPE FLOAT")
        model.insert([row(22)])
        raise KeyError
    model.insert([row(23)])
    job.execute("CREATE OR REPLACE TABLE t AS SELECT note, class, x, id FROM t")
    model.insert([row(24)])
    assert job.execute("SELECT id, note FROM t WHERE id > 20 ORDER BY id") == [(21, "new"), (23, "new"), (24, None)]
    check(other_client(job))


def test_many_tables_take_turns_with_a_bounded_number_of_plans(db):
    tables = [f"t{number}" for number in range(40)]
    for table in tables:
        fill(db, table)
        watch(db, table).insert([row(20)])
    for table in tables[:2] + tables[-2:]:
        db.model(table).insert([row(21)])
        check(other_client(db), table)
    assert db.execute("SELECT count(*) FROM duckdb_prepared_statements()") == [(64,)]


def test_none_is_left_on_a_lent_connection():
    with duckdb.connect() as connection:
        start(rsdb.connect(connection)).insert([row(20)])
        assert connection.execute("FROM duckdb_prepared_statements()").fetchall() == []
        check(connection)
