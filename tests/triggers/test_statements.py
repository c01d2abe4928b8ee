"""Every kind of SQL through `execute` and `sql`."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from jobs import FIRST_ROWS, check, fill, other_client, row, start, watch

import rsdb

WRITES = [
    "INSERT INTO t VALUES (20, 0.5, 'c')",
    "INSERT INTO t VALUES (20, 0.5, 'c') RETURNING id",
    "UPDATE t SET class = 'b' WHERE id = 4",
    "UPDATE t SET id = 8 - id",
    "DELETE FROM t WHERE id > 6 RETURNING *",
    "WITH gone AS (DELETE FROM t WHERE id = 3 RETURNING id) SELECT count(*) FROM gone",
    "MERGE INTO t USING (VALUES (1), (20)) s (id) USING (id) WHEN MATCHED THEN DELETE "
    "WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0.1, 'a')",
    "ALTER TABLE t ADD PRIMARY KEY (id); INSERT OR REPLACE INTO t VALUES (1, 0.9, 'b'), (20, 0.1, 'a')",
    "COPY (SELECT 20 AS id, 0.5 AS x, 'b' AS class) TO 'new.csv'; COPY t FROM 'new.csv'",
    "TRUNCATE t",
    "ALTER TABLE t ALTER x TYPE FLOAT USING 1 - x",
    "ALTER TABLE t ALTER id TYPE BIGINT USING id + 1",
    "ALTER TABLE t ALTER class TYPE INTEGER USING id % 2",
    "CREATE OR REPLACE TABLE t AS FROM t WHERE id < 5",
    "EXPLAIN ANALYZE DELETE FROM t WHERE id = 3",
    "PREPARE remove AS DELETE FROM t WHERE id = $1; EXECUTE remove(3)",
    "BEGIN; DELETE FROM t WHERE id = 1; /* done */ COMMIT",
    "BEGIN; CREATE TABLE staged AS FROM t WHERE id < 5; DROP TABLE t; ALTER TABLE staged RENAME TO t; END",
    "DELETE FROM t WHERE id IN (SELECT id FROM t_regions WHERE region = 'BND')",
    "ATTACH ':memory:' AS other; USE other; DELETE FROM job.t WHERE id = 1",
    "ATTACH ':memory:' AS other; CREATE TABLE other.s AS SELECT 20, 0.5, 'b'; INSERT INTO t FROM other.s",
]
REFUSED = {
    "INSERT INTO t VALUES (20, 0.5, 'a'), (3, 0.5, 'a')": "two rows with id 3",
    "INSERT INTO t VALUES (NULL, 0.5, 'a')": "id is NULL",
    "UPDATE t SET x = 'inf' WHERE id = 2": 'id 2, "x"',
    "ALTER TABLE t DROP x": 'column "x"',
    "ALTER TABLE t RENAME x TO y": 'column "x"',
    "ALTER TABLE t ALTER x TYPE VARCHAR USING 'many'": "not a finite number",
    "ALTER TABLE t RENAME TO u": 'its table "t"',
    "DROP TABLE t": 'its table "t"',
    "BEGIN; DROP TABLE t; COMMIT": 'its table "t"',
    "BEGIN; DELETE FROM t; SELECT nothing; COMMIT": "statement 3 of 4",
    "INSERT INTO t SELECT i + 9, 0, i FROM range(1000) AS numbers (i)": "continuous",
    "DELETE FROM t; SELEC 1": "syntax",
    "COMMIT": "No transaction",
}


@pytest.mark.parametrize("number", range(len(WRITES)))
def test_the_model_follows_in_the_same_commit(job, number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = other_client(job)
    before = client.execute("FROM t").fetchall()
    (job.sql if number % 2 else job.execute)(WRITES[number])
    assert client.execute("FROM t").fetchall() != before
    check(client)


@pytest.mark.parametrize(("sql", "reason"), REFUSED.items())
def test_a_write_that_the_model_cannot_take_is_refused_whole(job, sql, reason):
    before = job.execute("FROM t")
    with pytest.raises(rsdb.Error, match=reason):
        job.execute(sql)
    assert (job.execute("FROM t"), job.model("t").version) == (before, 1)
    check(other_client(job))


def test_results_come_back_and_writes_happen_once(job):
    assert job.execute("INSERT INTO t VALUES (?, 0.5, 'a') RETURNING id, class", [20]) == [(20, "a")]
    gone = job.sql("WITH gone AS (DELETE FROM t WHERE id > 7 RETURNING id) FROM gone ORDER BY id")
    assert gone.fetchall() == gone.fetchall() == [(8,), (20,)]
    pivot = "PIVOT t ON class USING count(*) GROUP BY id ORDER BY id LIMIT 1"
    assert job.execute(pivot) == job.sql(pivot).fetchall() == [(0, 0, 1)]
    assert job.execute(" -- nothing") == job.execute("CHECKPOINT") == []
    assert job.model("t").version == 3


def test_an_upsert_keeps_what_each_dict_omits(job):
    job.model("t").upsert(iter([{"id": 1, "class": "b"}, {"id": 2, "x": 0.75}, {"x": 0.5, "id": 20}]))
    assert job.execute("FROM t WHERE id IN (1, 2, 20) ORDER BY id") == [
        (1, 0.125, "b"),
        (2, 0.75, "a"),
        (20, 0.5, None),
    ]
    check(other_client(job))


def test_a_late_label_for_a_purged_row_adds_no_empty_row(job):
    model, labels = job.model("t"), [{"id": 1, "class": "b"}, {"id": 7, "class": "b"}]
    model.delete(7)
    with pytest.raises(rsdb.Error, match=r'no row with id "7".*lack "x".\n.*use update'):
        model.upsert(labels)
    assert job.execute("SELECT class FROM t WHERE id IN (1, 7)") == [("a",)]
    change = model.update(labels)
    assert (change.inserted, change.updated) == (0, 1)
    assert job.execute("FROM t WHERE id IN (1, 7)") == [(1, 0.125, "b")]
    assert model.update([]).updated == 0
    assert model.upsert([{"id": 7, "x": None, "class": "b"}]).inserted == 1  # To give NULL is not to omit.
    check(other_client(job))


def test_a_query_that_only_mentions_a_write_is_a_read(file):
    query = """SELECT 'é (update' AS "delete", count(*) AS update FROM t_regions /* (insert */"""
    with rsdb.connect(file, read_only=True) as db:
        assert db.execute(query) == [("é (update", 18)]
        for write in (lambda: db.execute("DELETE FROM t"), lambda: db.model("t").delete(1), db.model("t").rebuild):
            with pytest.raises(rsdb.Error, match="read-only"):
                write()


@pytest.mark.parametrize("key", ["id", "ID", '"id"'])
def test_a_statement_that_changes_keys_is_followed(job, key):
    job.execute('ALTER TABLE t ADD "where" INTEGER')
    for others in ("", '"where" = 1, ', "x = (SELECT 0.5 WHERE true), ", 'x = coalesce("where", 1), '):
        job.execute(f"UPDATE t SET {others}{key} = id + 10 WHERE id % 10 = 3; -- A comment")
        check(other_client(job))


@pytest.mark.parametrize("name", ["T", '"t"', "main.t", "job.t", "job.main.T", "/* a */ t"])
def test_every_spelling_of_a_table_is_followed(job, name):
    assert job.execute(f"INSERT INTO {name} VALUES (20, 0.5, 'a');;") == [(1,)]
    assert job.execute(f"DELETE FROM {name} WHERE id < 2") == [(2,)]
    check(other_client(job))


@pytest.mark.parametrize(
    ("condition", "parameters"),
    [
        ("id = ?", [4]),
        ("id IN (?, 5) AND class = ?", [4, "a"]),
        ("id = 4 AND x < 1 OR x = 0", []),
        ("id BETWEEN ? AND 5", [2]),
        ("class = 'a' AND id > 3", []),
        ("NOT id = 4 -- A comment", []),
    ],
)
def test_an_update_is_followed_and_leaves_its_rows_in_place(db, condition, parameters):
    """With a RETURNING clause, DuckDB would delete and insert each row, and so break the foreign key."""
    fill(db)
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id); CREATE TABLE notes (id INTEGER REFERENCES t (id))")
    db.execute("INSERT INTO notes SELECT id FROM t")
    model = watch(db)
    ((updated,),) = db.execute(f"UPDATE t SET x = ?, class = 'c' WHERE {condition}", [0.9, *parameters])
    assert (model.summary().fetchall()[-1][:2], db.execute("SELECT list(id) FROM t")) == (
        ("c", updated),
        [([*range(9)],)],
    )
    assert model.update([row(1)]).updated == model.upsert([row(2)]).updated == 1
    check(other_client(db))


@pytest.mark.parametrize("key", ["n°", "कुंजी", "e\u0301"])
def test_an_update_of_a_key_is_followed_whatever_its_letters(db, key):
    db.execute(f"CREATE TABLE t AS FROM (VALUES (1, 'p', 'a'), (2, 'p', 'b')) AS t ({key}, x, y)")
    model = db.create_model("t", "y", key=key)
    db.execute(f"UPDATE t SET {key} = 100 WHERE {key} = 1")
    assert model.neighbors(2) == [2, 100]


def test_a_duckdb_trigger_that_a_models_write_fires_is_followed(job):
    fill(job, "inbox")
    inbox = watch(job, "inbox")
    job.execute("CREATE TRIGGER purge AFTER DELETE ON inbox FOR EACH STATEMENT DELETE FROM t WHERE id < 3")
    assert inbox.delete([1]).deleted == 1
    check(other_client(job))
    check(other_client(job), "inbox")


def test_a_write_that_a_duckdb_trigger_makes_is_followed(job):
    job.execute("CREATE TABLE inbox (id INTEGER)")
    job.execute("CREATE TRIGGER forward AFTER INSERT ON inbox FOR EACH STATEMENT INSERT INTO t VALUES (20, 0.5, 'a')")
    job.execute("INSERT INTO inbox VALUES (1)")
    assert job.model("t").version == 2
    check(other_client(job))


def test_writes_in_a_transaction_are_applied_together_before_the_next_read(job):
    changes = []
    job.model("t").on_change(changes.append)
    job.execute("CREATE VIEW dashboard AS FROM t_regions; CREATE TABLE seen (id INTEGER)")
    with job.transaction():
        job.execute("INSERT INTO t VALUES (20, 0.5, 'a'), (21, 0.5, 'a'); UPDATE t SET x = 0 WHERE id IN (8, 20)")
        job.execute("DELETE FROM t WHERE id = 21")
        job.execute("INSERT INTO seen SELECT max(id) FROM dashboard")
        job.execute("DELETE FROM t WHERE id = 1")
    assert job.execute("FROM seen") == [(20,)]
    assert [(change.inserted, change.updated, change.deleted) for change in changes] == [(1, 1, 0), (0, 0, 1)]
    check(other_client(job))


@pytest.mark.parametrize("variable", ["sql", "parameters", "statement", "session", "self", "catalog"])
def test_sql_sees_no_python_variable(db, variable):
    for run in (db.execute, db.sql):
        with pytest.raises(rsdb.Error, match="does not exist"):
            run(f'FROM "{variable}"')


def test_use_moves_no_model(db):
    fill(db)
    db.execute("ATTACH ':memory:' AS other; USE other")
    model = watch(db)
    model.insert([row(20)])
    assert db.execute("SELECT current_database(), count(*) FROM duckdb_tables() WHERE database_name = 'other'") == [
        ("other", 0)
    ]
    assert (20 in model.upper("b"), len(model.regions().fetchall()), model.neighbors(0)) == (True, 20, [0, 1, 2])
    check(other_client(db))


def test_a_temporary_table_of_the_same_name_misleads_no_model(job):
    job.execute("CREATE TEMP TABLE t AS FROM t; DELETE FROM t WHERE id < 4")
    model = job.model("t")
    model.insert([row(20)])
    assert len(model.regions().fetchall()) == 20
    assert len(job.execute("FROM t_regions")) == 20
    with pytest.raises(rsdb.Error, match="temporary table"):
        job.sql("FROM t_regions")
    check(other_client(job))


def test_a_table_made_from_a_registered_frame_of_its_name_can_be_watched():
    with duckdb.connect() as connection, rsdb.connect(connection) as db:
        connection.register("t", pa.Table.from_pylist(FIRST_ROWS)).execute("CREATE TABLE t AS FROM t")
        assert watch(db).insert([row(20)]).inserted == 1
        check(connection.cursor())


def test_export_and_import_keep_the_model(job, tmp_path):
    job.model("t").insert([row(20)])
    job.execute(f"EXPORT DATABASE '{tmp_path / 'dump'}'")
    with rsdb.connect(tmp_path / "imported.duckdb") as db:
        assert db.models() == []
        db.execute(f"IMPORT DATABASE '{tmp_path / 'dump'}'")
        check(other_client(db))
        db.model("t").delete(1)
        assert db.model("t").verify()


@pytest.mark.parametrize(
    "config", [{"enable_external_access": False}, {"arrow_lossless_conversion": True}, {"arrow_output_version": "1.4"}]
)
def test_a_connection_with_other_settings_works(config):
    with duckdb.connect(config=config) as connection, rsdb.connect(connection) as db:
        start(db).upsert([row(1), row(20)])
        db.execute("DELETE FROM t WHERE id = 2")
        check(connection)


def test_a_stream_keeps_its_order_where_duckdb_need_not():
    connection = duckdb.connect(config={"preserve_insertion_order": False, "threads": 4})
    with connection, rsdb.connect(connection) as db:
        db.execute("CREATE TABLE t (id INTEGER, x INTEGER, class INTEGER)")
        model, ids = db.create_model("t", "class", relation=rsdb.Equivalence()), np.arange(400_000)[::-1]
        found = model.stream({"id": ids, "x": 0 * ids, "class": 0 * ids}).fetchnumpy()
        assert (found["size"] == len(ids) - found["id"]).all()


@pytest.mark.parametrize(
    ("statement", "parameters"),
    [
        ("UPDATE t SET x = ?2 WHERE id = ?1", [2, 7]),
        ("UPDATE t SET x = ?1 WHERE id = ?2", [2, 7]),
        ("UPDATE t SET x = ?1 WHERE id = ?1", [2]),
        ("UPDATE t SET x = $1 WHERE id = ?", [8, 7]),
        ("UPDATE t SET x = $x WHERE id = $key", {"key": 2, "x": 7}),
        ("UPDATE t SET x = ? WHERE id = ? AND class = ?", [7, 2, "a"]),
        ("UPDATE t SET x = 0 WHERE #2 = 1", None),
        ("UPDATE t SET x = 0 WHERE #2 = id / 8", None),
    ],
)
def test_an_update_is_followed_however_it_names_its_rows(job, statement, parameters):
    assert job.execute(statement, parameters) != [(0,)]
    check(other_client(job))


def test_small_and_large_writes_of_text_keys_share_a_transaction(db):
    db.execute("CREATE TABLE t AS SELECT 'k' || range AS id, range AS x, 'a' AS y FROM range(9)")
    model = db.create_model("t", "y", relation=rsdb.Equivalence())
    db.execute("BEGIN; INSERT INTO t VALUES ('new', 1, 'b'); DELETE FROM t WHERE x > 2; COMMIT")
    assert (model.neighbors("k1"), model.dependency()) == (["k1", "new"], 0.5)


def test_a_write_that_reads_a_model_through_a_macro_sees_earlier_writes(job):
    job.execute("CREATE MACRO Members() AS (SELECT sum(members) FROM t_summary); CREATE TABLE log (members INTEGER)")
    job.execute("BEGIN; INSERT INTO t VALUES (20, 0.5, 'a'); INSERT INTO log VALUES (members()); COMMIT")
    assert job.execute("FROM log") == [(10,)]


def test_a_join_with_an_attached_table_is_no_write_to_it(job):
    job.execute("ATTACH ':memory:' AS source; CREATE TABLE source.rows AS SELECT 1 AS id")
    with job.transaction():
        job.execute("MERGE INTO t USING source.rows ON source.rows.id = t.id WHEN MATCHED THEN DELETE")
        assert job.execute("SELECT sum(members) FROM t_summary") == [(8,)]


def test_an_inner_block_that_only_reads_can_fail_after_a_write(job):
    with job.transaction():
        job.execute("DELETE FROM t WHERE id = 1")
        with pytest.raises(KeyError), job.transaction():
            raise KeyError(job.model("t").dependency())
    assert job.execute("SELECT sum(members) FROM t_summary") == [(8,)]


def test_a_live_relation_that_is_given_as_rows_sees_the_transactions_writes(job):
    job.execute("CREATE TABLE staged AS SELECT 20 AS id, 0.5 AS x, 'a' AS class")
    model, rows = job.model("t"), job.sql("FROM staged").filter("id > 0")
    with job.transaction():
        job.execute("INSERT INTO staged VALUES (21, 0.5, 'b')")
        assert (model.insert(rows).inserted, model.delete(keys=rows).deleted) == (2, 2)
        assert model.insert(duckdb.sql("SELECT 30 AS id, 0.5 AS x, 'a' AS class")).inserted == 1


@pytest.mark.parametrize(
    "statement", ["INSERT INTO t SELECT id + 20, x, class FROM t", "UPDATE t SET x = 0", "DELETE FROM t"]
)
def test_sql_gives_the_count_of_a_write_as_duckdb_does(job, statement):
    result = job.sql(statement)
    assert (result.columns, result.fetchall()) == (["Count"], [(9,)])
