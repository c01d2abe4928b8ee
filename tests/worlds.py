"""Small random tables with many ties, duplicates and gaps, and a model beside its brute-force twin."""

import math
import random

from reference import Reference

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance, Window

ATTRIBUTES = ["x", "y", "colour", "flag", "mu", "nu"]
COLUMNS = ["id", *ATTRIBUTES, "seen", "class"]
TABLE = """CREATE TABLE t (
    id INTEGER {}, x DOUBLE, y INTEGER, colour VARCHAR, flag BOOLEAN, mu DOUBLE, nu DOUBLE, seen INTEGER, class {}
)"""
COLOURS = ["red", "green", "it's"]

RELATIONS = {
    "euclidean": (Neighborhood(0.75), Thresholds(0.75, 0.25)),
    "manhattan": (Neighborhood(1.5, p=1, missing="value"), Thresholds(0.6, 0.4, "defer")),
    "cubic": (Neighborhood(0.7, p=3), Thresholds(0.5, 0.5)),
    "chebyshev": (Neighborhood(0.5, p=math.inf), Thresholds(1, 0, "defer")),
    "tolerance": (Tolerance(0.5), Thresholds()),
    "mismatches": (Tolerance(0.25, 0.3, missing="value"), Thresholds.variable_precision(0.4)),
    "equivalence": (Equivalence(), Thresholds(0.75, 0.3)),
    "bins": (Equivalence(bins=2), Thresholds(2 / 3, 1 / 3)),
    "dominance": (Dominance(cost=["y"]), Thresholds()),
    "credibility": (
        Dominance(0.7, cost=["class"], order={"colour": COLOURS}, fuzzy={"q": ("mu", "nu")}, upper="own_cone"),
        Thresholds(0.7, 0.3),
    ),
    "opposite": (Dominance(0.8, cost=["q"], fuzzy={"q": ("mu", "nu")}), Thresholds(0.6, 0.4, "accept")),
}
WINDOWS = {"all": None, "rows": Window(rows=12, order_by="seen"), "duration": Window(duration=6, order_by="seen")}


class World:
    """A table `t` with a model on it, and the same rows in a dict."""

    def __init__(
        self, relation, window="all", seed=0, size=20, path=":memory:", boolean=False, cluster=None, **options
    ):
        self.random, self.path, self.last_id, self.boolean = random.Random(seed), path, 0, boolean
        self.rows = {row["id"]: row for row in self.new_rows(size)}
        self.db = rsdb.connect(path, cluster=cluster)
        self.db.execute(TABLE.format("PRIMARY KEY" if seed % 2 else "", "BOOLEAN" if boolean else "INTEGER"))
        self.insert_by_sql(self.rows.values())
        relation, thresholds = RELATIONS[relation]
        settings = {"relation": relation, "thresholds": thresholds, "window": WINDOWS[window]}
        self.model = self.db.create_model("t", decision="class", attributes=ATTRIBUTES, **settings, **options)
        self.reference = Reference(list(self.rows.values()), ATTRIBUTES, **settings)

    def new_row(self, key):
        def pick(*values):
            return None if self.random.random() < 0.06 else self.random.choice(values)

        mu, nu = pick((0.1, 0.2), (0.3, 0.4), (0.7, 0.3)) or (0.5, None)
        row = {
            "x": pick(0.1, 0.3, 0.5, 0.5, 0.9),
            "y": pick(0, 0, 1, 2),
            "colour": pick("red", "red", *COLOURS),
            "flag": pick(True, True, True, False),
            "mu": mu,
            "nu": nu,
        }
        if getattr(self, "rows", None) and self.random.random() < 0.4:
            twin = self.random.choice(list(self.rows.values()))
            row = {name: twin[name] for name in ATTRIBUTES}
        classes = [True, False] if self.boolean else [1, 1, 1, 2, 2, 2, 10, 10, self.random.randint(3, 6)]
        seen = key // 3 + self.random.choice([0, 0, 0, 1, -2, -7])
        return {"id": key, **row, "seen": seen, "class": self.random.choice([*classes, None])}

    def new_rows(self, count):
        self.last_id += count
        return [self.new_row(key) for key in range(self.last_id - count + 1, self.last_id + 1)]

    def some_keys(self, most=4):
        return self.random.sample(sorted(self.rows), min(len(self.rows), self.random.randint(1, most)))

    def insert_by_sql(self, rows):
        if rows := list(rows):
            marks = ", ".join([f"({', '.join('?' * len(COLUMNS))})"] * len(rows))
            self.db.execute(f"INSERT INTO t VALUES {marks}", [row[name] for row in rows for name in COLUMNS])

    def insert(self, rows, by_sql=False):
        self.rows |= {row["id"]: row for row in rows}
        return self.insert_by_sql(rows) if by_sql else self.model.insert(rows)

    def upsert(self, rows):
        self.rows |= {row["id"]: self.rows.get(row["id"], {}) | row for row in rows}
        return self.model.upsert(rows)

    def delete(self, keys, by_sql=False):
        self.rows = {key: row for key, row in self.rows.items() if key not in keys}
        return self.db.execute("DELETE FROM t WHERE id IN ?", [keys]) if by_sql else self.model.delete(keys)

    def random_write(self):
        kind, by_sql = (
            self.random.choice(["insert", "insert", "delete", "update", "relabel"]),
            self.random.random() < 0.3,
        )
        if kind == "insert" or not self.rows:
            self.insert(self.new_rows(self.random.choice([1, 1, 3, 8])), by_sql)
        elif kind == "delete":
            self.delete(self.some_keys(self.random.choice([1, 4, 15])), by_sql)
        elif kind == "update":
            self.upsert([*map(self.new_row, self.some_keys(self.random.choice([2, 30]))), *self.new_rows(1)])
        else:
            self.upsert([{"id": key, "class": self.new_row(key)["class"]} for key in self.some_keys()])

    def reopen(self):
        self.db.close()
        self.db = rsdb.connect(self.path)
        self.model = self.db.model("t")

    def client(self):
        """Return another connection to the database, in this process."""
        return self.db._session.connection.cursor()

    def expected(self):
        return self.reference.regions(list(self.rows.values()))

    def check(self, in_transaction=False):
        """Compare every view with brute force. Outside a transaction, read them as another client would."""
        rows, query = list(self.rows.values()), self.db.sql if in_transaction else self.client().execute
        assert as_dict(query("FROM t_regions")) == self.expected()
        assert query("FROM t_summary").fetchall() == self.reference.summary(rows)
        assert sorted(query("FROM t_neighbors").fetchall()) == self.reference.neighbors(rows)
        assert self.model.dependency() == self.reference.dependency(rows)


def as_dict(regions):
    rows = regions.fetchall()
    assert all(p == (support / size if size else None) for *_, p, support, size in rows)
    result = {(key, cls): (region, support, size) for key, cls, region, _, support, size in rows}
    assert len(result) == len(rows)
    return result
