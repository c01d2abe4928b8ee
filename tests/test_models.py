"""A model's options and calls, one behaviour at a time."""

from datetime import date, timedelta

import numpy as np
import pytest
from worlds import World, as_dict

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance, Window


def model_on(db, values, kind="DOUBLE", **options):
    """One attribute `x`, with the values given as SQL; keys count from 1, and classes alternate."""
    db.execute(f"CREATE TABLE t (id INTEGER PRIMARY KEY, x {kind}, class INTEGER)")
    rows = ", ".join(f"({key}, {value}, {key % 2})" for key, value in enumerate(values, 1))
    db.execute(f"INSERT INTO t VALUES {rows}")
    return db.create_model("t", decision="class", **options)


@pytest.mark.parametrize("kind", ["DOUBLE", "FLOAT", "DECIMAL(9, 7)"])
@pytest.mark.parametrize("relation", [Neighborhood(0.1), Neighborhood(0.1, p=3), Tolerance(0.1)])
def test_a_distance_on_the_radius_is_within_it(db, path, kind, relation):
    model = model_on(db, ["0.7", "0.8", "0.8000002"], kind, relation=relation, scale="none")
    assert model.neighbors(1) == [1, 2]
    assert model.verify()


def test_the_scale_is_frozen_until_a_rescale(db):
    model = model_on(db, [0, 2, 10], relation=Neighborhood(0.15))
    model.insert([{"id": 4, "x": 100.0, "class": 1}, {"id": 5, "x": 110.0, "class": 1}])
    model.rebuild()
    assert (model.neighbors(1), model.neighbors(4)) == ([1], [4])
    model.rebuild(rescale=True)
    assert (model.neighbors(1), model.neighbors(4)) == ([1, 2, 3], [4, 5])


def test_ranges_replace_the_extremes_and_allow_an_empty_table(db):
    db.execute("CREATE TABLE t (id INTEGER, day DATE, class VARCHAR)")
    with pytest.raises(rsdb.Error, match=r"empty.*\n.*ranges="):
        db.create_model("t", decision="class")
    ranges = {"day": (date(2024, 1, 1), "2024-01-11")}
    model = db.create_model("t", decision="class", ranges=ranges, relation=Neighborhood(0.2))
    assert (model.summary().fetchall(), model.dependency()) == ([], 1)
    model.insert([{"id": day, "day": date(2024, 1, day), "class": "a"} for day in (1, 3, 4)])
    assert model.neighbors(1) == [1, 3]


def test_a_relation_with_distances_scales_the_columns_that_were_empty(db):
    db.execute("CREATE TABLE t (id INTEGER, x DOUBLE, y DOUBLE, class VARCHAR)")
    model = db.create_model("t", decision="class", ranges={"x": (0, 1)}, relation=Equivalence())
    with pytest.raises(rsdb.Error, match='empty, so "y" cannot be scaled'):
        model.configure(relation=Neighborhood(0.1))
    db.execute("INSERT INTO t VALUES (1, 0, 0, 'a'), (2, 0, 5, 'a'), (3, 0, 100, 'a')")
    model.configure(relation=Neighborhood(0.1))
    assert model.neighbors(1) == [1, 2]


def test_a_picked_radius_gives_about_ten_neighbours_and_is_kept(db):
    points = np.random.default_rng(0).normal(size=(6, 2000))
    db.load("t", {**{f"a{i}": column for i, column in enumerate(points)}, "class": points[0] > 0})
    model = db.create_model("t", decision="class")
    radius = model.relation.radius
    assert 7 <= db.execute("SELECT median(size) FROM t_regions")[0][0] <= 15
    model.delete(range(1500))
    model.rebuild()
    assert model.relation.radius == radius
    model.rebuild(rescale=True)
    assert model.relation.radius > radius


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("BIGINT", 2**53, 2**53 + 1),
        ("BIGINT", -(2**63) + 1, -(2**63) + 2),
        ("HUGEINT", 2**120, 2**120 + 1),
        ("DECIMAL(38, 20)", "'123456.00000000000000000001'", "'123456.00000000000000000002'"),
        ("TIMESTAMP_NS", "'2024-01-01 00:00:00.000000001'", "'2024-01-01 00:00:00.000000002'"),
    ],
)
def test_equality_and_order_are_exact_beyond_doubles(db, kind, low, high, late):
    equal = model_on(db, ["NULL"] if late else ["NULL", low, high, low], kind, relation=Equivalence())
    ordered = db.create_model("t", decision="class", name="ordered", relation=Dominance())
    if late:
        db.execute(f"INSERT INTO t VALUES (2, {low}, 0), (3, {high}, 1), (4, {low}, 0)")
    assert (equal.neighbors(2), ordered.neighbors(2), ordered.neighbors(3)) == ([2, 4], [1, 2, 3, 4], [1, 3])
    assert equal.verify() and ordered.verify()


def test_long_numbers_in_a_text_decision_are_ordered_exactly(db):
    db.load("t", {"x": [1, 2], "class": [str(10**16 - 1), str(10**16)]})
    model = db.create_model("t", "class", numeric=["class"], relation=Dominance())
    assert model.lower(f">={10**16}") == [2]


def test_distances_between_long_numbers_start_from_an_exact_origin(db):
    model = model_on(db, [2**60, 2**60 + 1, 2**60 + 10], "BIGINT", relation=Neighborhood(0.05))
    assert [model.neighbors(key) for key in (1, 2)] == [[1], [2]]


def test_a_value_on_a_cut_goes_below_it(db):
    model = model_on(db, [1, 2, 3, 4, 5, 6], relation=Equivalence(bins=3))
    model.insert([{"id": 7, "x": 2.0}, {"id": 8, "x": 2.01}, {"id": 9, "x": 99.0}])
    assert [model.neighbors(key) for key in (1, 3, 5)] == [[1, 2, 7], [3, 4, 8], [5, 6, 9]]


def test_column_roles(db):
    db.execute(
        """CREATE TABLE t AS SELECT range AS id, 'n' || id AS note, (id % 3)::VARCHAR AS digits, id % 4 AS code,
        id AS seen, id % 2 AS class FROM range(60)"""
    )

    def attributes(name, **options):
        return db.create_model("t", decision="class", name=name, **options).attributes

    assert attributes("a") == ["digits", "code", "seen"]
    assert attributes("b", window=Window(9, "seen"), nominal=["note"], exclude="code") == ["note", "digits"]
    settings = {"attributes": ["DIGITS", "code"], "relation": Neighborhood(1), "scale": "none"}
    attributes("c", numeric=["digits"], nominal=["code"], **settings)
    assert db.model("c").neighbors(0)[:4] == [0, 4, 12, 16]
    assert db.models() == ["a", "b", "c"]


def test_a_window_by_duration_follows_the_latest_row_back_and_forth(db):
    db.execute(
        "CREATE TABLE t AS SELECT range AS id, DATE '2024-01-01' + id::INT AS day, 1 AS x, 1 AS c FROM range(10)"
    )
    for name, duration in [("a", "3 days"), ("b", timedelta(days=3))]:
        db.create_model("t", "c", name=name, relation=Equivalence(), window=Window(duration=duration, order_by="day"))
    model = db.model("a")
    assert model.lower(1) == [7, 8, 9]
    assert model.insert([{"id": 10, "day": date(2024, 1, 12), "x": 1, "c": 1}]).evicted == 2
    assert model.lower(1) == db.model("b").lower(1) == [9, 10]
    model.delete([9, 10])
    assert model.lower(1) == [6, 7, 8]
    assert db.execute("SELECT count(*) FROM t") == [(9,)]


@pytest.mark.parametrize(("kind", "value", "duration"), [("DOUBLE", 1, 2), ("DATE", "'2024-01-01'", "2 days")])
def test_an_infinite_order_value_is_refused_before_it_empties_a_window(db, kind, value, duration):
    model_on(db, [value], kind, attributes=["id"], window=Window(duration=duration, order_by="x"))
    with pytest.raises(rsdb.Error, match='id 2, "x" is NULL or infinite'):
        db.execute("INSERT INTO t VALUES (2, 'infinity', 0)")


@pytest.mark.parametrize(
    ("kind", "texts"), [("BLOB", ["a\\xFF", "b", ""]), ("INTERVAL", ["36 hours", "1 month", "2 days", "-1 hour"])]
)
def test_a_class_may_be_given_as_the_value_that_a_query_returns(db, kind, texts):
    db.execute(f"CREATE TABLE t (id INTEGER, x INTEGER, class {kind})")
    for key, text in enumerate(texts):
        db.execute(f"INSERT INTO t VALUES ({key}, {key}, '{text}')")
    model = db.create_model("t", "class", relation=rsdb.Equivalence())
    for key, value in db.execute("SELECT id, class FROM t"):
        assert model.lower(value) == [key]


def test_class_thresholds_and_classes_by_value():
    own = {1: Thresholds(0.3, 0.1), "10": Thresholds(1, 0.9)}
    world = World("euclidean", class_thresholds=own)
    world.reference.class_thresholds = {str(cls): thresholds for cls, thresholds in own.items()}
    world.insert(world.new_rows(5))
    world.check()
    regions = {key: region for (key, cls), (region, *_) in world.expected().items() if cls == "1"}
    assert world.model.lower(1.0) == sorted(key for key, region in regions.items() if region == "POS")
    assert world.model.upper("1") == sorted(world.model.lower(1) + world.model.boundary(1))
    assert as_dict(world.model.regions(1, "NEG")).keys() == {(k, "1") for k, r in regions.items() if r == "NEG"}


@pytest.mark.parametrize("relation", ["tolerance", "bins", "dominance"])
def test_configure_equals_creating_with_those_settings_and_records_the_flips(relation):
    world, other = World("euclidean", seed=3), World(relation, seed=3)
    before, after = world.expected(), other.expected()
    change = world.model.configure(relation=other.model.relation, thresholds=other.model.thresholds)
    world.reference = other.reference
    world.check()
    flipped = {cell for cell in before.keys() & after.keys() if before[cell][0] != after[cell][0]}
    assert {row[2:4] for row in change.flips.fetchall()} == flipped


def test_a_change_tells_what_happened_and_listeners_hear_it_after_the_commit(db):
    model, heard = model_on(db, [0, 5, 10], relation=Neighborhood(0.1)), []
    model.on_change(heard.append)
    with db.transaction():
        change = model.upsert([{"id": 2, "x": 0.5}, {"id": 4, "x": 7.0}, {"id": 3, "x": 10.0}])
        assert heard == []
    assert (heard, change.version, change.inserted, change.updated, change.deleted) == ([change], 2, 1, 1, 0)
    assert [row[2:] for row in change.flips.fetchall()] == [
        (1, "0", "NEG", "BND"),
        (1, "1", "POS", "BND"),
        (2, "0", "POS", "BND"),
        (2, "1", "NEG", "BND"),
    ]
    nothing = model.delete([99])
    assert (nothing.deleted, nothing.version, nothing.flips.fetchall(), len(heard)) == (0, 2, [], 1)


def test_changes_are_kept_for_a_bounded_number_of_versions(db):
    model = model_on(db, [0, 0], relation=Equivalence(), keep_changes=3)
    changes = [model.upsert([{"id": 2, "class": turn % 2}]) for turn in range(1, 40)]
    assert {row[0] for row in model.changes().fetchall()} == {38, 39, 40}
    assert {row[0] for row in model.changes(since=38).fetchall()} == {39, 40}
    assert db.execute("SELECT count(DISTINCT version) < 20 FROM _rsdb.m1_changes") == [(True,)]
    for ask in (lambda: model.changes(since=36), lambda: changes[0].flips):
        with pytest.raises(rsdb.Error, match="are gone"):
            ask()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE _rsdb.m1_counts SET neighbors = neighbors + 1 WHERE rowid = 3",
        "UPDATE _rsdb.m1_counts SET region = 5 - region WHERE rowid = 3",
        "UPDATE _rsdb.m1_objects SET class = 0 WHERE class = 1",
        "DELETE FROM _rsdb.m1_memberships WHERE rowid = 3",
        "DELETE FROM _rsdb.m1_granules WHERE rowid = 3",
        "UPDATE _rsdb.m1_targets SET blank = 1",
    ],
)
def test_verify_finds_damage_and_rebuild_mends_it(damage):
    world = World("euclidean")
    world.db.execute(damage)
    with pytest.raises(rsdb.VerificationError, match="rsdb rebuild"):
        world.model.verify()
    world.model.rebuild()
    world.check()


@pytest.mark.parametrize(("suffix", "padding"), [("json", 0), ("jsonl", 0), ("jsonl", 20_000)])
def test_an_upsert_from_json_keeps_what_each_row_omits(db, tmp_path, suffix, padding):
    model = model_on(db, [1, 2, 3], relation=Equivalence())
    lines = ['{"id": 1, "x": 9.5}', '{"class": 7, "id": 2}', '{"id": 3, "x": null}' + " " * padding]
    path = tmp_path / f"changes.{suffix}"
    path.write_text(f"[{','.join(lines)}]" if suffix == "json" else "\n".join(lines))
    model.upsert(path)
    assert db.execute("FROM t ORDER BY id") == [(1, 9.5, 1), (2, 2, 7), (3, None, 1)]
    assert model.upsert([]).updated == 0


@pytest.mark.parametrize("batch", [1, 3])
def test_a_stream_follows_an_edge_that_moves_back_at_the_end_of_a_month(db, batch):
    db.execute("CREATE TABLE t AS SELECT 0 AS id, 1 AS x, 1 AS class, TIMESTAMP '2024-02-29 12:00' AS seen")
    model = db.create_model("t", "class", relation=Equivalence(), window=Window(duration="1 month", order_by="seen"))
    times = ["2024-03-30 23:00:00", "2024-03-31 01:00:00", "2024-03-31 13:00:00"]
    rows = [{"id": key, "x": 1, "class": 1, "seen": seen} for key, seen in enumerate(times, 1)]
    found = [row for at in range(0, 3, batch) for row in model.stream(rows[at : at + batch]).fetchall()]
    assert [(row[0], row[-1]) for row in found] == [(1, 1), (2, 3), (3, 3)]
    assert model.verify()


@pytest.mark.parametrize("kind", ["TIMESTAMPTZ", "TIMESTAMPTZ_NS"])
def test_a_window_is_the_same_in_every_time_zone(db, kind):
    db.execute("SET TimeZone = 'America/New_York'")  # Where 10 March 2024 has 23 hours.
    times = ["'2024-03-09 12:00:00+00'", "'2024-03-09 12:30:00+00'"]
    model = model_on(db, times, kind, attributes=["id"], window=Window(duration="1 day", order_by="x"))
    model.stream([{"id": 3, "x": "2024-03-10 12:00:00+00", "class": 1}])
    assert db.execute("SELECT DISTINCT id FROM t_regions ORDER BY id") == [(2,), (3,)]
    db.execute("SET TimeZone = 'Asia/Tokyo'")
    assert model.verify()


def test_a_duration_may_reach_below_an_unsigned_order(db):
    model = model_on(db, [0, 1], "UBIGINT", attributes=["id"], window=Window(duration=5, order_by="x"))
    model.insert([{"id": 3, "x": 5, "class": 1}])
    assert [row[0] for row in model.regions(1).fetchall()] == [2, 3]
    assert model.verify()
