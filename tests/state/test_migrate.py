"""Models of format 0001 that were wrong or stuck come out right.

`formats/0001-stale.duckdb.gz` was written by version 0.1.0. Each of its three tables began with the ids 0 to 3
at x = 0 in class 0, and the ids 4 to 7 at x = -1 in class 1, where x is a HUGEINT. Then:

- in `unnoticed`, row 0 moved to x = -1, which left its hash as it was;
- in `twice`, another client deleted row 0, and rsdb inserted it at x = -1 and so stored its key twice;
- in `blocked`, another client renamed x to `away`.
"""

import gzip

import duckdb
import pytest
from store_format import FOLDER

import rsdb


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "stale.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / "0001-stale.duckdb.gz").read_bytes()))
    return path


@pytest.mark.parametrize("model", ["unnoticed", "twice"])
def test_a_stale_model_is_right_for_every_client_after_the_upgrade(path, model):
    rsdb.connect(path).close()
    with duckdb.connect(path, read_only=True) as client:
        assert client.execute(f"SELECT class, pos, bnd FROM {model}_summary").fetchall() == [("0", 3, 5), ("1", 0, 5)]
    with rsdb.connect(path) as db:
        assert (db.model(model).dependency(), db.model(model).verify()) == (3 / 8, True)


def test_a_blocked_model_waits_for_its_correction(path):
    with rsdb.connect(path) as db:
        with pytest.raises(rsdb.Error, match='column "x"'):
            db.model("blocked").summary()
        db.execute("ALTER TABLE blocked RENAME away TO x")
        assert db.execute("SELECT class, pos, bnd FROM blocked_summary") == [("0", 4, 0), ("1", 4, 0)]
        assert (db.model("blocked").version, db.model("blocked").verify()) == (1, True)
