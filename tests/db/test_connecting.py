"""Locks, files that are no database, and the formats of other versions."""

import gzip
import shutil
import threading

import duckdb
import pytest
from alembic.script import ScriptDirectory
from jobs import check, keys, other_client, python, row, start
from store_format import FOLDER

import rsdb
from rsdb.errors import ConflictError, ReadOnlyError
from rsdb.resources import ROOT
from rsdb.state import migrate

HOLD = "import duckdb, sys; held = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'True'); print(); input()"
FORMATS = sorted(each.revision for each in ScriptDirectory(ROOT / "migrations").walk_revisions())
NEXT_REVISION = """
from alembic import op
revision, down_revision = "9000", "{}"
def upgrade():
    op.execute("CREATE TABLE _rsdb.later AS SELECT 1; UPDATE _rsdb.models SET version = 7")
    op.execute("{}")
"""


@pytest.mark.parametrize("holder_reads", [False, True])
def test_a_locked_file_is_waited_for_and_its_holder_named(file, holder_reads):
    with python(HOLD, file, holder_reads) as holder:
        holder.stdout.readline()
        with pytest.raises(ConflictError, match=f"PID {holder.pid}"):
            rsdb.connect(file, timeout=0.1)
        if holder_reads:
            with rsdb.connect(file, read_only=True, timeout=0) as db:
                assert db.model("t").verify()
        threading.Timer(0.1, lambda: print(file=holder.stdin, flush=True)).start()
        with rsdb.connect(file, timeout=60) as db:
            assert db.model("t").delete(1).deleted == 1


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.json", "rows.txt"])
def test_a_file_of_rows_is_no_database(tmp_path, name):
    duckdb.execute(f"COPY (FROM range(5000)) TO '{tmp_path / name}'")
    before = (tmp_path / name).read_bytes()
    for read_only in (False, True):
        with pytest.raises(rsdb.Error, match="not a DuckDB database"):
            rsdb.connect(tmp_path / name, read_only=read_only)
    assert (tmp_path / name).read_bytes() == before


def test_other_mistakes_are_explained(job, file, tmp_path):
    for target, options, reason in [
        (tmp_path, {}, "not a DuckDB database"),
        (tmp_path / "absent.duckdb", {"read_only": True}, "does not exist"),
        (file, {"read_only": True}, "open in this process"),
        (file, {"timeout": -1}, "timeout"),
        (None, {}, "Give a path"),
    ]:
        with pytest.raises(rsdb.Error, match=reason):
            rsdb.connect(target, **options)


def test_read_only_holds_on_a_connection_that_could_write(job):
    with rsdb.connect(other_client(job), read_only=True) as db, pytest.raises(ReadOnlyError):
        db.execute("DELETE FROM t")


def test_the_newest_revision_is_the_format():
    assert FORMATS[-1] == migrate.FORMAT


@pytest.mark.parametrize("stored", FORMATS)
def test_a_stored_file_of_each_format_opens(stored, tmp_path):
    path = tmp_path / "stored.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / f"{stored}.duckdb.gz").read_bytes()))
    with rsdb.connect(path) as db:
        assert (db.migrate(), db.models()) == (migrate.FORMAT, ["coded", "ordered", "recent", "t"])
        assert {change[0] for change in db.model("t").changes().fetchall()} == {2}
        db.model("t").insert([row(20)])
        assert all(db.model(name).verify() for name in db.models())
        check(other_client(db))


def test_a_new_database_is_as_alembic_would_make_it():
    def catalog(db):
        tables = db.execute("SELECT sql FROM duckdb_tables() ORDER BY 1")
        return tables, db.execute("FROM _rsdb.layouts, _rsdb.alembic_version")

    with rsdb.connect() as new, rsdb.connect() as migrated:
        new.migrate()
        migrated.execute("CREATE SCHEMA _rsdb")
        migrate._run_alembic(migrated._session)
        assert catalog(new) == catalog(migrated)


def test_a_newer_format_is_refused_untouched(file):
    with duckdb.connect(file) as client:
        client.execute("UPDATE _rsdb.alembic_version SET version_num = '9000'")
    before = file.read_bytes()
    for read_only in (False, True):
        with pytest.raises(rsdb.Error, match="Upgrade rsdb"):
            rsdb.connect(file, read_only=read_only)
    assert file.read_bytes() == before


@pytest.mark.parametrize("fails", [False, True])
def test_an_older_format_upgrades_whole_or_not_at_all(file, tmp_path, monkeypatch, fails):
    versions = shutil.copytree(ROOT / "migrations", tmp_path / "migrations") / "versions"
    (versions / "9000.py").write_text(NEXT_REVISION.format(migrate.FORMAT, "SELECT nothing" if fails else "SELECT 1"))
    monkeypatch.setattr(migrate, "ROOT", tmp_path)
    monkeypatch.setattr(migrate, "FORMAT", "9000")
    with pytest.raises(ReadOnlyError, match="rsdb migrate"):
        rsdb.connect(file, read_only=True)
    if fails:
        with pytest.raises(rsdb.Error, match="unchanged"):
            rsdb.connect(file)
    else:
        rsdb.connect(file).close()
    with duckdb.connect(file) as client:
        state = client.sql(
            "SELECT version_num, version, (SELECT count(*) FROM duckdb_tables() WHERE table_name = 'later') "
            "FROM _rsdb.alembic_version, _rsdb.models"
        )
        assert state.fetchall() == [(FORMATS[-1], 1, 0) if fails else ("9000", 7, 1)]
        assert len(keys(client)) == 9


def test_the_users_alembic_history_is_left_alone(db):
    db.execute("CREATE TABLE alembic_version AS SELECT 'ab12' AS version_num")
    start(db)
    assert db.migrate() == migrate.FORMAT
    assert db.execute("FROM main.alembic_version") == [("ab12",)]
