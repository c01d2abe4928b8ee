"""A change costs what it touches."""

import numpy as np
import pytest

import rsdb


def stored(db):
    """With row ids, which a rewritten row would not keep."""
    parts = ("objects", "granules", "counts", "memberships")
    return {part: set(db.execute(f"SELECT rowid, * FROM _rsdb.m1_{part}")) for part in parts}


@pytest.mark.parametrize("change", ["insert", "delete", "sql"])
def test_a_small_change_leaves_the_rows_of_other_objects_unwritten(db, path, change):
    points = np.random.default_rng(0).random((2, 3000))
    db.load("t", {"id": np.arange(3000), "x": points[0], "y": points[1], "class": points[0] > 0.5})
    model = db.create_model("t", decision="class", relation=rsdb.Neighborhood(0.03))
    before, affected = stored(db), set(model.neighbors(7))
    if change == "insert":
        model.insert([{"id": 3000, "x": 0.5, "y": 0.5, "class": True}])
        affected = set(model.neighbors(3000))
    elif change == "delete":
        model.delete([7])
    else:
        db.execute("UPDATE t SET class = NOT class WHERE id = 7")
    after = stored(db)
    granules = {granule for _, key, _, granule, *_ in before["objects"] | after["objects"] if key in affected}
    assert 2 < len(granules) < 30
    assert before["counts"] != after["counts"]
    assert {row[1] for row in before["objects"] ^ after["objects"]} == {3000 if change == "insert" else 7}
    for part in ("granules", "counts", "memberships"):
        assert {row[1] for row in before[part] ^ after[part]} <= granules


def test_one_row_into_a_granule_of_100000_rewrites_only_that_granules_counts(db):
    db.execute("CREATE TABLE t AS SELECT range AS id, id // 100000 AS block, id % 2 AS class FROM range(300000)")
    model = db.create_model("t", decision="class", relation=rsdb.Equivalence())
    objects = "SELECT max(rowid), count(*) FROM _rsdb.m1_objects"
    before = stored(db)["counts"]
    model.insert([{"id": -1, "block": 1, "class": 1}])
    assert len(stored(db)["counts"] ^ before) == 1
    assert db.execute(objects) == [(300_000, 300_001)]
    assert db.execute("SELECT support, size FROM t_regions WHERE id = 150000 AND class = '1'") == [(50_001, 100_001)]


@pytest.mark.parametrize("relation", [rsdb.Equivalence(), rsdb.Neighborhood(0.2), rsdb.Dominance()])
def test_moves_and_new_thresholds_search_for_no_neighbours(db, monkeypatch, relation):
    db.execute("CREATE TABLE t AS SELECT range AS id, id % 7 AS x, id % 5 AS y, id % 3 = 0 AS member FROM range(200)")
    model = db.create_model("t", decision="member", relation=relation)
    with monkeypatch.context() as patched:
        patched.setattr("rsdb.maintenance.counting.search", None)
        patched.setattr("rsdb.state.granules.read_near", None)
        assert model.move(add=[1, 2], remove=[3]).updated == 3
        model.configure(thresholds=rsdb.Thresholds(0.6, 0.4))
    assert model.verify()


def test_memberships_are_stored_only_while_they_are_few(db):
    db.execute("CREATE TABLE t AS SELECT range AS id, id AS x, id % 2 AS class FROM range(10)")
    model = db.create_model("t", decision="class", relation=rsdb.Neighborhood(1), scale="none", max_stored_pairs=40)
    counts = "SELECT (SELECT count(*) FROM _rsdb.m1_memberships), (SELECT count(*) FROM t_neighbors)"
    assert db.execute(counts) == [(28, 28)]
    db.execute("INSERT INTO t SELECT range, range, 0 FROM range(10, 20)")
    assert db.execute(counts) == [(0, 58)]
    model.delete(range(5, 20))
    assert db.execute(counts) == [(13, 13)]
