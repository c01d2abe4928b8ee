"""The row hash tells apart any two values that a model does, for every type."""

import random

import duckdb
import pytest
from jobs import other_client

import rsdb
from rsdb.settings.row_hash import row_hash

NUMBERS = ["0", "-1", "1", "2"]
WIDE = [*NUMBERS, str(2**64), str(2**64 + 1), str(-(2**64))]
MOMENTS = ["'2020-01-01'", "'2020-01-02'", "'1969-12-31'"]
TIMES = ["'00:00:00'", "'12:00:00'", "'12:00:01'"]
TEXTS = ["''", "'a'", "'A'", "'NULL'", "'aaaaaaa0aaaaaaa0'", *(f"'aaaaaaa1aaaaaaa{chr(c)}'" for c in range(48, 91))]
SCALARS = {
    **dict.fromkeys(
        ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(4, 1)", "DECIMAL(18, 2)"], NUMBERS
    ),
    **dict.fromkeys(["UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"], ("0", "1", "255")),
    **dict.fromkeys(["HUGEINT", "DECIMAL(38, 0)", "BIGNUM"], WIDE),
    **dict.fromkeys(
        ["DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMPTZ_NS"], MOMENTS
    ),
    **dict.fromkeys(["TIME", "TIME_NS"], TIMES),
    **dict.fromkeys(["VARCHAR", "BLOB"], TEXTS),
    "UHUGEINT": ["0", str(2**128 - 1), str(2**64 + 1)],
    "DECIMAL(20, 2)": ["0", "-0.01", "0.01"],
    "BOOLEAN": ["true", "false"],
    "TIMETZ": ["'12:00:00+00'", "'13:00:00+01'", "'13:00:00+00'"],
    "INTERVAL": ["'1 day'", "'1 month'", "'0 days'", "'1 microsecond'"],
    "UUID": [f"'{half}{half}'" for half in ("0" * 16, "0" * 15 + "1", "f" * 16)],
    "BIT": ["'0'", "'00'", "'1'"],
    "JSON": ["'null'", "'[]'", "'{}'"],
    "ENUM('a', 'A')": ["'a'", "'A'"],
    "GEOMETRY": ["'POINT (0 1)'", "'POINT (1 0)'"],
}
NESTED = {
    "VARCHAR[]": ["[]", "[NULL]", "['']", "['NULL']", "['a', 'b']", "['b', 'a']", "['a, b']"],
    "HUGEINT[2]": ["[0, 0]", "[0, -1]", "[-1, 0]", "[NULL, NULL]"],
    "INTEGER[][]": ["[]", "[[]]", "[NULL]", "[[1], []]", "[[], [1]]"],
    "STRUCT(a INTERVAL, b INTEGER[])": [
        "{a: NULL, b: NULL}",
        "{a: NULL, b: []}",
        "{a: '1 day', b: []}",
        "{a: '1 month', b: []}",
    ],
    "MAP(INTEGER, INTEGER)": ["MAP {}", "MAP {1: 2}", "MAP {2: 1}", "MAP {1: NULL}"],
    "UNION(n HUGEINT, t TIMESTAMPTZ)": ["0", "-1", "'2020-01-01'::TIMESTAMPTZ"],
    "STRUCT(a TIMESTAMPTZ[], m MAP(INTEGER, TIMESTAMPTZ))": [
        "{a: [], m: NULL}",
        "{a: ['2020-01-01'], m: NULL}",
        "{a: [], m: MAP {1: '2020-01-01'}}",
    ],
    "VARIANT": ["0", "-1::HUGEINT", "[]::INTEGER[]", "'a'"],
}
VALUES = SCALARS | NESTED


def test_every_type_of_duckdb_is_covered():
    names = {name for (name,) in duckdb.sql("SELECT DISTINCT logical_type FROM duckdb_types()").fetchall()}
    covered = {duckdb.sqltype(kind).id.upper() for kind in VALUES} | {str(duckdb.sqltype(kind)) for kind in VALUES}
    assert names - covered <= {"NULL", "TYPE", "TUPLE"}  # No table can have a column of these.


@pytest.mark.parametrize("kind", VALUES)
def test_different_values_have_different_hashes_in_every_time_zone(kind):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t (x {kind}{' COLLATE NOCASE' * (kind == 'VARCHAR')})")
        for value in ["NULL", *VALUES[kind]]:
            connection.execute(f"INSERT INTO t VALUES (({value})::{kind})")
        query = f"SELECT {row_hash({'x': str(connection.table('t').types[0])})} FROM t"
        hashes = connection.execute(query).fetchall()
        assert len(set(hashes)) == len(VALUES[kind]) + 1
        assert connection.execute(f"SET TimeZone = 'Asia/Kolkata'; {query}").fetchall() == hashes


def test_texts_that_differ_at_the_ends_of_their_blocks_have_different_hashes():
    letters = "(SELECT chr(range::INTEGER) FROM range(48, 123))"
    texts = f"SELECT 'aaaaaaa' || a || 'aaaaaaa' || b AS x FROM {letters} AS a (a), {letters} AS b (b)"
    assert duckdb.sql(f"SELECT count(DISTINCT {row_hash({'x': 'VARCHAR'})}) FROM ({texts})").fetchall() == [(75 * 75,)]


@pytest.mark.parametrize(
    ("kind", "role"), [(kind, role) for kind in VALUES for role in ("x", "y", "id") if role == "x" or kind in SCALARS]
)
def test_a_model_follows_random_updates_of_every_type(db, kind, role):
    """Each row has a value of its own in the other columns, so a fresh model tells what the regions should be."""
    values, chooser = [f"({value})::{kind}" for value in VALUES[kind][:5]], random.Random(kind)
    others = {"id": "INTEGER", "x": "INTEGER", "y": "INTEGER"}
    db.execute(f"CREATE TABLE t ({', '.join(f'{name} {of}' for name, of in (others | {role: kind}).items())})")
    for key in range(1 if role == "id" else 4):
        cells = {"id": key, "x": key // 2, "y": key % 2} | {role: values[key % 2]}
        db.execute(f"INSERT INTO t VALUES ({', '.join(map(str, cells.values()))})")
    options = {"relation": rsdb.Equivalence(), "nominal": ["x"]}
    model, client = db.create_model("t", "y", **options), other_client(db)
    shown = "SELECT id::VARCHAR, class, region, support, size FROM {}_regions ORDER BY ALL"
    for value in chooser.sample(values, len(values)) + ["NULL"] * (role != "id"):
        client.execute(f"UPDATE t SET {role} = {value} WHERE rowid = (SELECT min(rowid) FROM t)")
        assert model.verify()
    db.create_model("t", "y", name="fresh", **options)
    assert db.execute(shown.format("t")) == db.execute(shown.format("fresh"))
