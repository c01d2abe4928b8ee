"""Other ways to spell the same value, key, class or option, and columns that change their type."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import rsdb
from rsdb import Dominance, Equivalence, Thresholds, Window

LAX = Thresholds(0.5, 0.1)


def model_on(db, rows, relation=None, **options):
    db.execute(f"CREATE TABLE t AS FROM (VALUES {rows}) AS given (id, x, class)")
    return db.create_model("t", decision="class", relation=relation or Equivalence(), **options)


@pytest.mark.parametrize(("relation", "neighbors"), [(Equivalence(), [4]), (Dominance(), [2, 4, 5])])
def test_whole_numbers_in_text_are_exact(db, relation, neighbors):
    model = model_on(db, "(1, '0.5', 1), (2, '1e300', 1)", relation, numeric=["x"], max_stored_pairs=0)
    db.execute(f"INSERT INTO t VALUES (3, '{2**53}', 1), (4, '{2**53 + 1}', 2), (5, '{2**53 + 2}', 1)")
    assert model.neighbors(4) == neighbors
    assert model.verify()


def test_a_numeric_decision_takes_no_words(db):
    model_on(db, "(1, 1, '9'), (2, 2, '10')", Dominance(), numeric=["class"])
    with pytest.raises(rsdb.Error, match=r"id 3.*'high' is not a finite number"):
        db.execute("INSERT INTO t VALUES (3, 3, 'high')")


def test_class_thresholds_follow_a_number_however_it_prints(db):
    model = model_on(db, "(1, 1, 1), (2, 1, 2)", class_thresholds={1: LAX})
    db.execute("ALTER TABLE t ALTER class TYPE DOUBLE")
    assert (model.lower("1.0"), model.lower(2)) == ([1, 2], [])
    with pytest.raises(rsdb.Error, match="Give new class_thresholds"):
        model.configure(Dominance())


def test_an_instant_is_one_class_in_every_time_zone(db):
    model = model_on(db, "(1, 1, TIMESTAMPTZ '2024-01-01 00:00:00+00')")
    db.execute("SET TimeZone = 'Asia/Tokyo'; INSERT INTO t SELECT 2, x, class FROM t")
    assert model.lower(datetime(2024, 1, 1, tzinfo=UTC)) == [1, 2]


def test_an_interval_class_goes_by_its_value(db):
    assert model_on(db, "(1, 1, INTERVAL 7 DAYS)").lower(timedelta(7)) == [1]


def test_a_boolean_criterion_stays_ordered_as_a_number(db):
    model = model_on(db, "(1, false, false), (2, true, true)", Dominance())
    db.execute("ALTER TABLE t ALTER x TYPE INTEGER; ALTER TABLE t ALTER class TYPE INTEGER")
    assert (model.neighbors(1), model.lower(">=1")) == ([1, 2], [2])


def test_bins_of_long_numbers_stay_where_they_were(db):
    model = model_on(db, ", ".join(f"({i}, {2**60 + i * 2**20}, 1)" for i in range(4)), Equivalence(2))
    db.execute("ALTER TABLE t ALTER x TYPE DOUBLE")
    assert model.neighbors(0) == [0, 1]


def test_a_window_keeps_a_column_that_it_can_measure(db):
    model_on(db, "(1, DATE '2024-01-01', 1)", attributes=["id"], window=Window(duration="1 day", order_by="x"))
    with pytest.raises(rsdb.Error, match="cannot measure its window"):
        db.execute("ALTER TABLE t ALTER x TYPE VARCHAR")


def test_keys_come_from_the_key_column_of_any_table(db):
    model = model_on(db, ", ".join(f"({i}, {i + 1}, 1)" for i in range(6)))
    model.delete(db.sql("SELECT x, id FROM t WHERE id = 0"))
    model.delete(pd.DataFrame({"x": [5], "id": [1]}))
    model.delete(db.sql("SELECT 2").to_arrow_table())
    model.delete(db.execute("SELECT id FROM t WHERE id = ?", [pd.Series([3])[0]]))
    with pytest.raises(rsdb.Error, match="Give one column"):
        model.delete(db.sql("SELECT x, class FROM t"))
    assert model.lower(1) == [4, 5]


@pytest.mark.parametrize("table", ["t", 'a.it\'s "b"'])
def test_later_rows_are_numbered_past_given_keys(db, table):
    db.execute("CREATE SCHEMA a")
    db.load(table, {"x": [1], "class": [1]})
    model = db.create_model(table, decision="class", relation=Equivalence(), name="m")
    row = {"x": 1, "class": 1}
    model.insert([{"id": 2, **row}])
    model.insert([row])
    model.upsert([{"id": 7, **row}])
    model.delete(7)
    model.insert([row])
    if table == "t":
        db.execute("INSERT INTO t VALUES (9, 1, 1)")
    else:
        model.insert([{"id": 9, **row}])
    model.insert([row])
    assert model.lower(1) == [1, 2, 3, 8, 9, 10]


def test_columns_may_be_a_frames_own(db):
    assert model_on(db, "(1, 1, 1)", attributes=pd.Index(["id", "x"])).attributes == ["id", "x"]


@pytest.mark.parametrize("option", [{"ranges": [0, 1]}, {"window": 0}, {"key": ["id", "x"]}, {"class_thresholds": LAX}])
def test_an_option_of_the_wrong_shape_is_refused(db, option):
    with pytest.raises(rsdb.Error):
        model_on(db, "(1, 1, 1)", **option)


@pytest.mark.parametrize("order", [["low"], {"x": {"low", "high"}}, {"x": [1, "1"]}, {"x": "low"}])
def test_an_order_must_be_one(order):
    with pytest.raises(rsdb.Error, match="order"):
        Dominance(order=order)


def test_the_connections_own_defaults_change_nothing(db):
    db.execute("SET default_order = 'DESC'; SET integer_division = true; SET default_collation = 'nocase'")
    model = model_on(db, "('a', 'x', 1), ('b', 'x', 1), ('c', 'x', 2)", Dominance(), window=Window(3))
    model.insert([{"id": "d", "x": "X", "class": 2}], allow_similar=True)
    assert model.upper(">=2") == ["b", "c", "d"]
    assert [row[3] for row in model.regions(">=2").fetchall()] == [0.5, 0.5, 1]
    assert (model.dependency(), model.verify()) == (1 / 3, True)


@pytest.mark.parametrize(
    "value",
    [
        "'01:00:00+02'::TIMETZ",
        f"'{2**128 - 1}'::UHUGEINT",
        "'1'::BIT",
        f"'{10**50}'::BIGNUM",
        "['1'::BIT]",
        "{'at': '01:00:00+02'::TIMETZ, 'note': 'a, b'}",
        "'VARIANT)'::ENUM('VARIANT)', 'x')",
    ],
)
def test_a_relations_values_arrive_whole(db, value):
    model = model_on(db, f"(1, {value}, 1)", nominal=["x"])
    model.insert(db.sql("SELECT 2 AS id, x, class FROM t"))
    assert model.neighbors(1) == [1, 2]


def test_a_relations_variants_are_refused(db):
    with pytest.raises(rsdb.Error, match='Column "x" of the given rows holds VARIANT'):
        db.load("t", db.sql("SELECT {'a': 1}::VARIANT AS x"))


@pytest.mark.parametrize("p", [1, 2, 3, 2.5, 1000, 1025, 1e6, 1e14, 1e300, "inf"])
def test_large_unscaled_values_tie_at_the_radius(db, p):
    rows = "(1, 2013265865, 'a'), (2, 2013265925, 'b'), (3, 2013265986, 'b')"
    model = model_on(db, rows, rsdb.Neighborhood(60, p=p), scale="none")
    assert (model.neighbors(2), model.verify()) == ([1, 2], True)


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("TIMESTAMP_NS", "2024-01-01 00:00:00", "2024-01-01 00:00:00.000000001"),
        ("TIME_NS", "01:00:00", "01:00:00.000000001"),
        ("TIMETZ", "01:00:00+00", "01:00:00+02"),
    ],
)
def test_returned_keys_name_their_own_rows(db, kind, first, second):
    model = model_on(db, f"('{first}'::{kind}, 1, 'keep'), ('{second}'::{kind}, 2, 'drop')")
    keys = model.lower("drop")
    assert model.neighbors(keys[0]) == keys
    model.delete(keys)
    assert db.execute("SELECT class FROM t") == [("keep",)]
