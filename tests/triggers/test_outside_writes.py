"""Writes by other clients: never shown stale, caught up by their rows, and blocking nothing when unfit."""

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest
from jobs import VIEWS, check, check_refuses, fill, keys, other_client, row, watch

import rsdb
from rsdb.errors import ReadOnlyError
from rsdb.maintenance import building

SHAPES = [
    "FROM {}",
    "SELECT count(*) FROM {}",
    "FROM {} AS v WHERE #1::VARCHAR = '4'",
    "FROM {} AS v WHERE #2 IS NULL",
    "FROM {} LIMIT 1",
    "SELECT EXISTS (FROM {})",
    "SELECT v.* FROM {} AS v JOIN range(3) AS r ON r.range::VARCHAR = v::VARCHAR",
    "SELECT DISTINCT #1 FROM {} ORDER BY 1 LIMIT 1",
]


@pytest.mark.parametrize("empty", [False, True])
def test_every_view_refuses_in_every_shape(job, empty):
    client = other_client(job)
    if empty:
        job.execute("TRUNCATE t")
    client.execute("INSERT INTO t VALUES (20, 0.5, 'a')")
    for view in VIEWS:
        for shape in SHAPES:
            check_refuses(client, shape.format(f"t_{view}"))
    check_refuses(client, "FROM t JOIN t_regions USING (id) WHERE id = 20")
    check_refuses(client, "FROM t LEFT JOIN t_neighbors USING (id)")


@pytest.mark.parametrize(
    "notice",
    [
        lambda db: db.refresh(),
        lambda db: db.model("t").dependency(),
        lambda db: db.execute("SELECT 1"),
        lambda db: db.execute("FROM t_summary"),
        lambda db: db.execute("FROM dashboard"),
        lambda db: db.sql("FROM t_summary").fetchall(),
        lambda db: db.execute("CREATE TABLE copy AS FROM dashboard"),
        lambda db: db.execute("INSERT INTO t VALUES (20, 0.5, 'a')"),
        lambda db: db.execute("BEGIN; FROM dashboard; COMMIT"),
    ],
)
def test_rsdb_notices(job, notice, monkeypatch):
    job.execute("CREATE VIEW dashboard AS FROM t_regions")
    client = other_client(job)
    client.execute("UPDATE t SET class = if(id = 3, 'a', 'b') WHERE id IN (3, 4)")  # Two labels swap.
    monkeypatch.delattr(building, "build")
    notice(job)
    check(client)


@pytest.mark.parametrize("size", [9, 60_000])
def test_only_the_changed_rows_are_applied(db, size):
    """A large table is first compared by buckets of keys."""
    db.execute(f"CREATE TABLE t AS SELECT range AS id, id % 7 AS x, id % 2 AS class FROM range({size})")
    model = db.create_model("t", "class")
    other_client(db).execute(
        "DELETE FROM t WHERE id < 2; UPDATE t SET x = x; UPDATE t SET x = 0 WHERE id = 5;"
        "INSERT INTO t VALUES (-1, 1, 1), (-2, 1, 1), (-3, 1, 1)"
    )
    (change,) = db.refresh()
    assert (change.inserted, change.updated, change.deleted) == (3, 1, 2)
    assert model.verify()


def test_a_read_only_connection_refuses_and_the_first_write_catches_up(file):
    with duckdb.connect(file) as client:
        client.execute("DELETE FROM t WHERE id = 1")
    with rsdb.connect(file, read_only=True) as db:
        for read in (
            db.refresh,
            db.model("t").summary,
            lambda: db.execute("FROM t_regions"),
            lambda: db.sql("FROM t_summary"),
        ):
            with pytest.raises(ReadOnlyError, match="rsdb refresh"):
                read()
        assert db.execute("SELECT count(*) FROM t") == [(8,)]
    with rsdb.connect(file) as db:
        db.model("t").insert([row(20)])
        check(other_client(db))


@pytest.mark.parametrize("x", [0.125, 0.7])
def test_a_key_deleted_unnoticed_and_inserted_again(job, x):
    model, client = job.model("t"), other_client(job)
    model.delete(0)
    client.execute("DELETE FROM t WHERE id = 1")
    model.insert([row(1, x, "a")])
    assert model.verify()
    check(client)


def test_another_hash_function_costs_no_search_and_no_version(job, monkeypatch):
    client = other_client(job)
    client.execute("UPDATE _rsdb.m1_objects SET row_hash = row_hash // 3")
    client.execute("UPDATE _rsdb.models SET checksum = (SELECT sum(row_hash) FROM _rsdb.m1_objects)")
    check_refuses(client)
    monkeypatch.delattr("rsdb.maintenance.counting.search")
    (change,) = job.refresh()
    assert change.version == 1
    check(client)


FAULTS = {
    "INSERT INTO t VALUES (1, 0.5, 'a')": ("two rows", "DELETE FROM t WHERE id = 1"),
    "UPDATE t SET x = 'inf' WHERE id = 2": ("infinite", "UPDATE t SET x = 0 WHERE id = 2"),
    "ALTER TABLE t RENAME x TO y": ('column "x"', "ALTER TABLE t RENAME y TO x"),
    "ALTER TABLE t ALTER x TYPE VARCHAR USING 'many'": ("finite", "ALTER TABLE t ALTER x TYPE DOUBLE USING id / 9"),
    "ALTER TABLE t RENAME TO away": ("its table", "ALTER TABLE away RENAME TO t"),
}


@pytest.mark.parametrize("in_block", [False, True])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_unfit_model_alone_reports_and_takes_the_correction(job, fault, in_block):
    reason, correction = FAULTS[fault]
    fill(job, "u")
    healthy, model, client = watch(job, "u"), job.model("t"), other_client(job)
    client.execute(fault)

    def work():
        job.execute("DELETE FROM u WHERE id = 1")
        healthy.insert([row(20)])
        assert len(job.execute("FROM u_summary")) == 2
        for call in (
            model.summary,
            job.refresh,
            lambda: job.execute("FROM t_regions"),
            lambda: model.insert([row(30)]),
        ):
            with pytest.raises(rsdb.Error, match=reason):
                call()
        assert reason in model.status().problem
        job.execute(correction)

    if in_block:
        with job.transaction():
            work()
    else:
        work()
    check(client)
    check(client, "u")
    assert keys(client, "u")[-1] == 20


def test_corrections_go_through_one_by_one_but_no_new_flaw(job):
    model, client = job.model("t"), other_client(job)
    client.execute("UPDATE t SET x = 'inf' WHERE id IN (1, 2); INSERT INTO t VALUES (3, 0.5, 'a'), (20, 'inf', 'a')")
    with pytest.warns(UserWarning, match="still cannot follow"):
        assert model.delete(20).deleted == 1
    for worse in (
        lambda: model.upsert([row(5, float("inf"))]),
        lambda: job.execute("INSERT INTO t VALUES (4, 0, 'a')"),
    ):
        with pytest.raises(rsdb.Error, match=r"id [45]"):
            worse()
    for loss in ("ALTER TABLE t DROP x", "DROP TABLE t"):
        with pytest.raises(rsdb.Error, match="cannot do without"):
            job.execute(loss)
    with pytest.warns(UserWarning, match="still cannot follow"):
        job.execute("DELETE FROM t WHERE id = 3")
    with pytest.warns(UserWarning, match="still cannot follow"):
        model.upsert([row(1)])
    model.delete(2)
    assert keys(client) == [0, 1, 4, 5, 6, 7, 8]
    check(client)


def test_a_type_that_has_no_order_blocks_only_the_model_that_needs_one(job):
    job.execute("CREATE TABLE u AS SELECT id, x, class = 'a' AS class FROM t")
    model = job.create_model("u", "class", relation=rsdb.Dominance())
    other_client(job).execute("ALTER TABLE u ALTER class TYPE VARCHAR")
    job.execute("DELETE FROM t WHERE id = 1")
    assert "no order" in model.status().problem
    job.execute("ALTER TABLE u ALTER class TYPE BOOLEAN")
    assert model.verify()


def test_an_unfit_model_blocks_no_other_on_its_table(job):
    job.execute("ALTER TABLE t ADD y DOUBLE DEFAULT 0")
    unfit, client = watch(job, name="wide"), other_client(job)
    client.execute("UPDATE t SET y = 'inf' WHERE id = 1")
    with pytest.warns(UserWarning, match='"wide" still cannot follow'):
        job.execute("INSERT INTO t VALUES (20, 0.5, 'a', 0)")
    client.execute("ALTER TABLE t RENAME y TO z")
    job.model("t").delete(1)
    job.execute("ALTER TABLE t RENAME z TO y")
    check(client)
    check(client, view="wide_regions")
    assert unfit.verify()


def test_a_view_of_parquet_files(job, tmp_path):
    client = other_client(job)
    client.execute(f"COPY t TO '{tmp_path}/1.parquet'; CREATE VIEW lake AS FROM '{tmp_path}/*.parquet'")
    model = watch(job, "lake")
    client.execute(f"COPY (SELECT 20 AS id, 0.5::DOUBLE AS x, 'b' AS class) TO '{tmp_path}/2.parquet'")
    check_refuses(client, "FROM lake_regions")
    assert job.refresh("lake")[0].inserted == 1
    check(client, "lake")
    with pytest.raises(rsdb.Error, match="cannot be written"):
        model.delete(1)

    (tmp_path / "2.parquet").write_text("not yet written whole")
    job.model("t").delete(1)
    with job.transaction():
        job.execute("DELETE FROM t WHERE id = 2")
    for path in tmp_path.glob("*.parquet"):
        with pytest.raises(rsdb.Error, match="cannot read its view"):
            model.summary()
        path.unlink()
    job.execute("DELETE FROM t WHERE id = 3")
    job.execute(f"COPY (SELECT id::BIGINT AS id, x::FLOAT AS x, class FROM t) TO '{tmp_path}/3.parquet'")
    check(client, "lake")
    check(client)


def test_a_view_of_an_attached_database(job):
    job.execute("ATTACH ':memory:' AS source")
    fill(job, "source.s")
    job.execute("CREATE VIEW v AS FROM source.s")
    model, client = watch(job, "v"), other_client(job)
    for sql in (
        "DELETE FROM source.s WHERE id = 1",
        "BEGIN; UPDATE source.s SET x = 1 - x; COMMIT",
        "USE source; TRUNCATE s",
    ):
        job.execute(sql)
        check(client, "v")
    with pytest.raises(rsdb.Error, match="two rows"):
        job.execute("INSERT INTO s VALUES (1, 0, 'a'), (1, 0, 'a')")
    job.execute("USE job; DETACH source; DELETE FROM t WHERE id = 1")
    with pytest.raises(rsdb.Error, match="cannot read its view"):
        model.summary()


@pytest.mark.parametrize("schema", ["sales", "job"])
def test_another_schema_in_a_file_that_is_renamed_and_attached(file, schema):
    with rsdb.connect(file) as db:
        db.execute(f"CREATE SCHEMA {schema}")
        fill(db, f"job.{schema}.t")
        watch(db, f"{schema}.t", name="second").delete(1)
        check(other_client(db), f"job.{schema}.t", f"job.{schema}.second_regions")
    renamed = file.rename(file.with_name("renamed.duckdb"))
    with rsdb.connect(renamed) as db:
        assert db.model("second").insert([row(20)]).version == 3
    with duckdb.connect() as client:
        client.execute(f"CREATE TABLE t (unrelated INTEGER); ATTACH '{renamed}' AS far")
        check(client, f"far.{schema}.t", f"far.{schema}.second_regions")
        check(client, "far.t")
        client.execute("DELETE FROM far.t WHERE id = 1")
        check_refuses(client, "FROM far.t_regions")


def test_a_view_that_fails_on_a_row_blocks_no_write(job):
    job.execute("CREATE VIEW v AS SELECT id, x, if(id > 8, error('bad row'), class) AS class FROM t")
    model, client = watch(job, "v"), other_client(job)
    with pytest.raises(rsdb.Error, match="bad row"):
        job.model("t").insert([row(20)])
    client.execute("INSERT INTO t VALUES (20, 0, 'a')")
    assert job.model("t").delete(1).deleted == 1
    with pytest.raises(rsdb.Error, match="bad row"):
        model.summary()
    job.model("t").delete(20)
    check(client, "v")


def test_a_view_that_changes_as_it_is_read_is_refused(job):
    job.execute("CREATE VIEW v AS SELECT id, x + random() AS x, class FROM t")
    with pytest.raises(rsdb.Error, match="read again"):
        watch(job, "v")


def test_a_stream_counts_rows_that_another_connection_has_just_written(db):
    db.execute("CREATE TABLE s AS SELECT 1 AS id, 'a' AS x, 'yes' AS class")
    model = db.create_model("s", "class", relation=rsdb.Equivalence())
    model.insert([{"id": 2, "x": "a", "class": "yes"}])
    db._session.connection.cursor().execute("INSERT INTO s VALUES (3, 'a', 'yes')")
    assert model.stream([{"id": 4, "x": "a", "class": "yes"}]).fetchall() == [(4, "yes", "POS", 1.0, 4, 4)]


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
@pytest.mark.parametrize("relation", [rsdb.Neighborhood(0.3), rsdb.Dominance(), rsdb.Equivalence(bins=2)])
def test_nan_is_missing_though_a_parquet_files_statistics_omit_it(db, tmp_path, kind, relation):
    nan = float("nan")
    columns = {"a": [1, nan, nan, 9, 3], "constant": [2, 2, 2, nan, 2], "class": [0, 1, 0, 1, nan]}
    rows = pa.table({"id": range(5)} | {name: pa.array(values, kind) for name, values in columns.items()})
    pyarrow.parquet.write_table(rows, tmp_path / "rows.parquet")
    for name, sort in (("v", "VIEW"), ("t", "TABLE")):
        db.execute(f"CREATE {sort} {name} AS FROM '{tmp_path / 'rows.parquet'}'")
        assert db.create_model(name, "class", relation=relation, max_stored_pairs=0).verify()
    for part in ("regions", "neighbors"):
        assert db.execute(f"FROM v_{part} ORDER BY ALL") == db.execute(f"FROM t_{part} ORDER BY ALL")
    with pytest.raises(rsdb.Error, match="no place"):
        db.create_model("v", "class", name="w", window=rsdb.Window(3, order_by="a"))
