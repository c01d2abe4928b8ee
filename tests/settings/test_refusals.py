"""Bad input gets one clear error, and changes nothing."""

import pytest

import rsdb
from rsdb import Dominance, Neighborhood, Window


@pytest.fixture
def loans(db):
    db.execute(
        """CREATE TABLE t (id INTEGER, x DOUBLE, mu DOUBLE, nu DOUBLE, size VARCHAR, seen INTEGER, class INTEGER);
        INSERT INTO t VALUES (1, 0, 0.5, 0.5, 'low', 1, 0), (2, 1, 0.1, 0.2, 'high', 2, 1);
        CREATE TABLE taken_summary (id INTEGER)"""
    )
    return db


def is_untracked(schema, table):
    return schema != "_rsdb" and table.endswith("_reduct")


def everything(db):
    names = db.execute("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL")
    return {name: db.execute('FROM "{}"."{}" ORDER BY ALL'.format(*name)) for name in names if not is_untracked(*name)}


def refused(db, action, message):
    before = everything(db)
    with pytest.raises(rsdb.Error, match=message):
        action()
    assert everything(db) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "nope"}, 'no table or view "nope"'),
        ({"decision": "nope"}, 'no column "nope"'),
        ({"exclude": ["nope"]}, 'no column "nope"'),
        ({"decision": "id"}, "cannot be the key"),
        ({"attributes": []}, "no column left"),
        ({"name": "taken"}, '"taken_summary" for a view'),
        ({"scale": "log"}, "'minmax', 'none'"),
        ({"relation": "neighborhood"}, r"Give rsdb\.Neighborhood"),
        ({"ranges": {"x": (2, 1)}}, "low end first"),
        ({"ranges": {"size": (1, 2)}}, "no numeric attribute"),
        ({"numeric": ["size"]}, "id 1, \"size\" = 'low' is not a finite number"),
        ({"class_thresholds": {7: rsdb.Thresholds()}}, 'no class "7"'),
        ({"decision": "size", "relation": Dominance()}, 'decision "size" has no order'),
        ({"relation": Dominance(cost=["size"])}, "has no order"),
        ({"relation": Dominance(order={"size": ["low", "med"]})}, "id 2, \"size\" = 'high' is not in"),
        ({"window": Window(duration="7 days", order_by="seen")}, "date or timestamp"),
        ({"window": Window(duration="soon", order_by="seen")}, "positive"),
    ],
)
def test_a_bad_definition(loans, options, message):
    refused(loans, lambda: loans.create_model(**{"table": "t", "decision": "class"} | options), message)


BAD_ROWS = [
    ("(1, 0, 0, 0, 'low', 3, 0)", "two rows with id 1"),
    ("(NULL, 0, 0, 0, 'low', 3, 0)", "id is NULL"),
    ("(3, 'inf', 0, 0, 'low', 3, 0)", "id 3, \"x\" = 'inf' is infinite"),
    ("(3, 0, 0.6, 0.5, 'low', 3, 0)", "id 3, \"mu\" = '0.6' and \"nu\" = '0.5' is no intuitionistic"),
    ("(3, 0, 0, 0, 'huge', 3, 0)", "id 3, \"size\" = 'huge' is not in the column's order"),
    ("(3, 0, 0, 0, 'low', NULL, 0)", 'id 3, "seen" is NULL'),
]
STRICT = {
    "relation": Dominance(order={"size": ["low", "high"]}, fuzzy={"q": ("mu", "nu")}),
    "window": Window(5, "seen"),
}


@pytest.mark.parametrize(("row", "message"), BAD_ROWS)
def test_a_bad_row_at_creation(loans, row, message):
    loans.execute(f"INSERT INTO t VALUES {row}")
    refused(loans, lambda: loans.create_model("t", "class", **STRICT), message)


@pytest.mark.parametrize("call", ["execute", "insert", "stream"])
@pytest.mark.parametrize(("row", "message"), BAD_ROWS)
def test_a_bad_row_in_a_batch(loans, call, row, message):
    model = loans.create_model("t", "class", **STRICT)
    batch = f"VALUES (9, 0.5::DOUBLE, 0, 0, 'low', 9, 1), {row}"
    rows = loans.sql(f"FROM t WHERE false UNION ALL {batch}").to_arrow_table()
    if call == "execute":
        refused(loans, lambda: loans.execute(f"INSERT INTO t {batch}"), message)
    else:
        refused(loans, lambda: getattr(model, call)(rows), message)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda db, model: db.create_model("t", "class", name="T"), "already"),
        (lambda db, model: db.model("nope"), 'no model "nope"'),
        (lambda db, model: model.lower(7), 'no class "7"'),
        (lambda db, model: model.regions(region="maybe"), "'POS', 'BND', 'NEG'"),
        (lambda db, model: model.neighbors(7), "no object with id 7"),
        (lambda db, model: model.delete([1, "x"]), 'of the keys has "x".*\nGive keys'),
        (lambda db, model: model.move(add=[1]), "BOOLEAN"),
        (lambda db, model: model.upsert([{"id": 1, "x": 1.0}, {"id": 1, "x": 2.0}]), "id 1 more than once"),
        (lambda db, model: model.changes(since=9), "no version 9"),
        (lambda db, model: model.configure(relation=Dominance(cost=["id"])), "does not compare"),
    ],
)
def test_a_bad_call(loans, action, message):
    model = loans.create_model("t", "class")
    refused(loans, lambda: action(loans, model), message)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Neighborhood(-1),
        lambda: Neighborhood("0.1"),
        lambda: Neighborhood(p=0.5),
        lambda: Neighborhood(missing="drop"),
        lambda: rsdb.Tolerance(mismatch_share=0.5),
        lambda: rsdb.Equivalence(bins=0),
        lambda: Dominance(0),
        lambda: Dominance(order={"size": ["low", "low"]}),
        lambda: Window(0),
        lambda: Window(10**30),
        lambda: Window(5, duration="1 day"),
    ],
)
def test_a_bad_setting(make):
    with pytest.raises(rsdb.Error):
        make()


def test_a_bad_value_far_into_a_large_table_is_named(db):
    """Numbers are read in blocks of about two million."""
    numbers = ", ".join(f"id % {number + 2} AS x{number}" for number in range(99))
    last = "if(id = 21_500, 'inf'::DOUBLE, id % 7) AS x"
    db.execute(f"CREATE TABLE t AS SELECT id, {numbers}, {last}, id % 2 AS class FROM range(22_000) AS r (id)")
    with pytest.raises(rsdb.Error, match="id 21500,"):
        db.create_model("t", "class", relation=rsdb.Equivalence())
    db.execute("UPDATE t SET x = 1 WHERE id = 21_500")
    model = db.create_model("t", "class", relation=rsdb.Equivalence())
    assert model.explain(db.sql("FROM t WHERE id = 21_999")).neighbors.project("id").fetchall() == [(21_999,)]
