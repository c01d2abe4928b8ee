"""Names, keys, classes and shapes that trip up generated SQL."""

import datetime
import decimal
import uuid

import numpy as np
import pyarrow as pa
import pytest
from jobs import check_refuses, other_client
from reference import Reference
from worlds import as_dict

import rsdb
from rsdb.db.sql_text import name

RELATIONS = [rsdb.Neighborhood(0.3), rsdb.Tolerance(0.3), rsdb.Equivalence(), rsdb.Dominance()]
every_relation = pytest.mark.parametrize("relation", RELATIONS, ids=lambda relation: type(relation).__name__)


def exercise(db, table, columns, rows, relation=RELATIONS[0], **options):
    """The first column is the key, the last the decision. Write in every way, and compare with brute force."""
    key, *attributes, decision = columns
    db.execute(f"CREATE TABLE {name(table)} ({', '.join(f'{name(c)} {kind}' for c, kind in columns.items())})")
    insert = f"INSERT INTO {name(table)} VALUES ({', '.join('?' * len(columns))})"
    for values in rows[:-2]:
        db.execute(insert, values)
    model = db.create_model(table, decision, key=key, relation=relation, **options)
    plain = [dict(zip(["id", *range(len(attributes)), "class"], values, strict=True)) for values in rows]
    reference = Reference(plain[:-2], range(len(attributes)), relation, rsdb.Thresholds(), options.get("window"))

    def check(expected):
        view = other_client(db).execute(f"FROM {name(table + '_regions')}")
        assert as_dict(view) == as_dict(model.regions()) == reference.regions(expected)

    check(plain[:-2])
    model.stream([dict(zip(columns, rows[-2], strict=True))]).fetchall()
    db.execute(insert, rows[-1])
    check(plain)
    assert model.neighbors(rows[-1][0]) == [y for x, y in reference.neighbors(plain) if x == rows[-1][0]]
    model.upsert([{key: rows[0][0], decision: rows[-1][-1]}])
    assert model.delete([rows[1][0]]).deleted == 1
    check([plain[0] | {"class": rows[-1][-1]}, *plain[2:]])
    assert model.verify() and model.status().fresh and model.rebuild()
    model.changes().fetchall()
    return model


@pytest.mark.parametrize(
    "names",
    [
        ['it\'s "a" table', "the key", 'x "y"', "it's", "a.b; --"],
        ["select", "order", "from", "group", "table"],
        ["贷款", "编号", "Größe", "цвет", "κλάση"],
        ["regions", "size", "region", "class", "id"],
        ["objects", "rowid", "c0", "new_hash", "position"],
        ["$source", "$key", "{x}", "%s", "?"],
        ["x", "v0", "x", "y", "granule"],
        ["given", "present", "given", "ordinal", "neighbor"],
    ],
    ids=lambda names: ascii(names[0]),
)
def test_names(db, names):
    columns = dict(zip(names[1:], ["INTEGER", "DOUBLE", "VARCHAR", "VARCHAR"], strict=True))
    rows = [(key, key % 4 / 4, "pq"[key % 2], "ab"[key % 3 == 0]) for key in range(6)]
    exercise(db, names[0], columns, rows, max_stored_pairs=0, window=rsdb.Window(4))


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("VARCHAR", ["", "it's", "NULL", "a\0b", "ü"]),
        ("VARCHAR COLLATE NOCASE", ["a", "A", "b", "B", "ab"]),
        ("UUID", [uuid.UUID(int=number << 125) for number in range(5)]),
        ("DATE", [datetime.date(1969 + years, 2, 1) for years in range(5)]),
        ("TIMESTAMPTZ", [datetime.datetime(2024, 1, 1, 0, 0, 0, tick, datetime.UTC) for tick in range(5)]),
        ("BIGINT", [2**62 + step for step in range(5)]),
        ("HUGEINT", [2**126 + step for step in range(5)]),
        ("DECIMAL(30, 2)", [decimal.Decimal(f"{10**25}.0{step}") for step in range(5)]),
        ("FLOAT", [0.5, -1.25, 0.0, 3.0, 8.0]),
        ("BLOB", [b"", b"\0", b"\xff'", b"a", b"\\x00"]),
        ("ENUM ('a', 'b', 'c', 'd', 'it''s')", ["a", "b", "c", "d", "it's"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_keys(db, kind, keys):
    rows = [(key, number % 3 / 4, number % 2) for number, key in enumerate(keys)]
    exercise(db, "t", {"k": kind, "x": "DOUBLE", "class": "INTEGER"}, rows, window=rsdb.Window(5))


def test_a_float_class_is_known_by_the_value_that_duckdb_returns(db):
    db.execute("CREATE TABLE t AS SELECT 1 AS id, 0 AS x, 0.1::FLOAT AS class")
    model, [(fetched,)] = db.create_model("t", "class"), db.execute("SELECT class FROM t")
    assert model.lower(fetched) == model.lower(0.1) == [1]


@pytest.mark.filterwarnings("ignore:.*count as different values")
def test_classes_that_look_like_sql(db):
    classes = ["it's", "NULL", None, "", "a,b", "A", "a", '"]']
    rows = [(key, key / 8, cls) for key, cls in enumerate(classes)]
    model = exercise(db, "t", {"id": "INTEGER", "x": "DOUBLE", "class": "VARCHAR COLLATE NOCASE"}, rows)
    model.upsert([{"id": 0, "class": "it's"}, {"id": 1, "x": 0.125, "class": "NULL"}])
    assert (model.upper("it's"), model.upper("NULL")) == ([0, 1], [0, 1, 2])


@every_relation
@pytest.mark.parametrize(
    ("kinds", "values"),
    [
        (["VARCHAR", "VARCHAR"], [("a b", "c"), ("a", "b c"), ("a b c", ""), ("a b", "c"), ("a", "b c")]),
        (["VARCHAR COLLATE NOCASE"], [("a",), ("A",), ("b",), ("a",), ("B",)]),
        (["BIGINT"], [(2**60 + step,) for step in (0, 1, 10, 2, 10)]),
        (["UBIGINT"], [(2**64 - step,) for step in (1, 2, 11, 3, 11)]),
        (["DOUBLE", "VARCHAR", "DOUBLE"], [(None, None, x) for x in (0, 0.2, 1, 0.9, 1)]),
    ],
    ids=["split", "nocase", "long", "unsigned", "all missing"],
)
def test_values(db, relation, kinds, values):
    columns = {"id": "INTEGER", **{f"a{number}": kind for number, kind in enumerate(kinds)}, "class": "INTEGER"}
    exercise(db, "t", columns, [(key, *row, key % 2) for key, row in enumerate(values)], relation)


def test_a_change_of_case_in_a_nocase_column_is_noticed(db):
    db.execute("CREATE TABLE t (id INTEGER, word VARCHAR COLLATE NOCASE, class INTEGER)")
    db.execute("INSERT INTO t VALUES (1, 'a', 0), (2, 'a', 1)")
    model = db.create_model("t", "class")
    other_client(db).execute("UPDATE t SET word = 'A' WHERE id = 2")
    check_refuses(other_client(db))
    assert model.dependency() == 1


@every_relation
def test_no_rows_one_row_and_one_class(db, relation):
    db.execute("CREATE TABLE t (id INTEGER, x DOUBLE, class INTEGER)")
    model = db.create_model("t", "class", relation=relation, ranges={"x": (0, 1)})
    reference, rows = Reference([{"x": 0, "class": 0}, {"x": 1, "class": 0}], ["x"], relation, rsdb.Thresholds()), []
    for new in ({"id": 1, "x": 0.5, "class": 7}, {"id": 2, "x": 0.6, "class": 7}, None, None):
        assert as_dict(model.regions()) == reference.regions(rows)
        assert model.summary().fetchall() == reference.summary(rows)
        assert model.verify() and model.dependency() == 1 and model.status().objects == len(rows)
        model.insert([new]) if new else db.execute("DELETE FROM t")
        rows = [*rows, new] if new else []


def test_28_rows_by_5000_attributes(db):
    random = np.random.default_rng(0)
    values = np.tile(random.random((14, 5000)), (2, 1)) + random.random((28, 5000)) / 100
    columns = {f"gene {number}": column for number, column in enumerate(values.T)}
    table = pa.table({"id": np.arange(28), **columns, "class": np.arange(28) % 4})
    db.load("t", table[:27])
    model = db.create_model("t", "class", relation=rsdb.Neighborhood(1.0))
    model.insert(table[27:])
    assert other_client(db).execute("SELECT DISTINCT size, support FROM t_regions ORDER BY ALL").fetchall() == [
        (2, 0),
        (2, 1),
    ]
    assert model.neighbors(27) == [13, 27]


def test_the_limits_are_refused(db):
    db.execute(f"CREATE TABLE wide (id INTEGER, class INTEGER, {', '.join(f'a{n} INTEGER' for n in range(10_001))})")
    with pytest.raises(rsdb.Error, match="the most is 10,000"):
        db.create_model("wide", "class")
    db.execute("CREATE TABLE t AS SELECT i AS id, i AS x, i / 7 AS class FROM range(1001) AS numbers (i)")
    with pytest.raises(rsdb.Error, match="continuous"):
        db.create_model("t", "class")
    db.execute("DELETE FROM t WHERE id = 0")
    assert len(db.create_model("t", "class").summary().fetchall()) == 1000
