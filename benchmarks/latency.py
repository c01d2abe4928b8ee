"""Small reads and writes at 20,000 and 1,000,000 rows, in plain durable one-row inserts from the same run.

Arguments choose other sizes, or a case such as `window`; `all` runs every case.
"""

import statistics
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import duckdb
import harness
import numpy as np
import sqlalchemy
from generated import Shape
from harness import database, seconds

import rsdb

SHAPE, SIZES, TURNS, TURN = Shape(10), (20_000, 1_000_000), 4, 15
CASES = {
    "default": lambda size: {},
    "window": lambda size: {"window": rsdb.Window(size)},
    "tolerance": lambda size: {"relation": rsdb.Tolerance(0.05)},
    "equivalence": lambda size: {"relation": rsdb.Equivalence(bins=4)},
    "dominance": lambda size: {"relation": rsdb.Dominance()},
}
MOST_DOMINANCE_ROWS = 100_000
INSERT = f"INSERT INTO {{}} VALUES ({', '.join('?' * (SHAPE.attributes + 2))})"


class Bench:
    """It times work in turns with plain inserts, so that a busy moment slows both."""

    def __init__(self, stack, size):
        rows = SHAPE.table(size + 12_000)
        self.size, self.loaded, self.spare = size, rows[:size], iter(rows[size:].to_pylist())
        self.keys = iter(np.random.default_rng(0).permutation(size).tolist())
        self.plain = stack.enter_context(duckdb.connect(Path(stack.enter_context(tempfile.TemporaryDirectory()), "p")))
        self.plain.from_arrow(self.loaded).create("t")
        self.plain.execute("ALTER TABLE t ADD PRIMARY KEY (id); CHECKPOINT")

    def row(self):
        return next(self.spare)

    def key(self):
        return next(self.keys) + 1

    def values(self):
        return list(self.row().values())

    def report(self, label, work, target=None, calls=1, turn=TURN):
        ours, plain = [], []
        for _ in range(TURNS):
            ours += [seconds(work) / calls for _ in range(turn)]
            plain += [seconds(partial(self.plain.execute, INSERT.format("t"), self.values())) for _ in range(TURN)]
        harness.within(label, statistics.median(ours), statistics.median(plain), target)


def operations(bench, db, model):
    def transaction():
        with db.transaction():
            for _ in range(1_000):
                db.execute(INSERT.format("t"), bench.values())

    report, row, key = bench.report, bench.row, bench.key
    report("`model.insert`", lambda: model.insert([row()]), 8)
    report("`model.update` of every column", lambda: model.update([row() | {"id": key()}]), 8)
    report("`model.update` of the class", lambda: model.update([{"id": key(), "class": row()["class"]}]), 8)
    report("`model.delete`", lambda: model.delete([key()]), 8)
    report("INSERT", lambda: db.execute(INSERT.format("t"), bench.values()), 12)
    report("UPDATE by key", lambda: db.execute("UPDATE t SET a0 = a0 + 0.01 WHERE id = ?", [key()]), 12)
    report("DELETE by key", lambda: db.execute("DELETE FROM t WHERE id = ?", [key()]), 12)
    report("Each of 1,000 INSERTs in a transaction", transaction, 2, calls=1_000, turn=1)
    report("`FROM t_regions WHERE id = ?`", lambda: db.execute("FROM t_regions WHERE id = ?", [key()]), 8)
    report("`summary()`", lambda: model.summary().fetchall(), 5)
    report("`dependency()`", model.dependency, 5)
    latest = db.execute("SELECT id FROM t ORDER BY id DESC LIMIT 100")
    report("`neighbors(key)`", lambda: model.neighbors(latest.pop()[0]), 8)
    report("`decide` on one row", lambda: model.decide([row()]).fetchall(), 12)
    db.execute("CREATE TABLE unwatched AS FROM t LIMIT 0")
    report("INSERT into an unwatched table", lambda: db.execute(INSERT.format("unwatched"), bench.values()), 3)


def beside_many_models(bench, db):
    for number in range(199):
        db.execute(f"CREATE TABLE small{number} AS FROM t LIMIT 50")
        db.create_model(f"small{number}", "class")
    bench.report("The same beside 200 models", lambda: db.execute(INSERT.format("unwatched"), bench.values()), 3)


def through_sqlalchemy(bench, path):
    engine = sqlalchemy.create_engine(f"duckdb:///{path}")
    insert = sqlalchemy.text(f"INSERT INTO t VALUES ({', '.join(f':{name}' for name in bench.loaded.column_names)})")

    def write():
        with engine.begin() as connection:
            connection.execute(insert, bench.row())

    with rsdb.connect(engine):
        bench.report("INSERT through a SQLAlchemy engine", write)
    engine.dispose()


def measure(size, case):
    harness.heading(f"{size:,} x {SHAPE}, {case}, against a plain durable insert")
    with ExitStack() as stack:
        bench = Bench(stack, size)
        db = stack.enter_context(database(bench.loaded))
        operations(bench, db, db.create_model("t", "class", **CASES[case](size)))
        if case == "default":
            beside_many_models(bench, db)
            for name in set(db.models()) - {"t"}:
                db.drop_model(name)
            ((path,),) = db.execute("SELECT path FROM duckdb_databases() WHERE path IS NOT NULL")
            db.close()
            through_sqlalchemy(bench, path)


def main(*arguments):
    sizes = [int(argument) for argument in arguments if argument.isdigit()] or SIZES
    for case in (
        CASES if "all" in arguments else [argument for argument in arguments if argument in CASES] or ["default"]
    ):
        for size in sizes:
            measure(min(size, MOST_DOMINANCE_ROWS) if case == "dominance" else size, case)


if __name__ == "__main__":
    main(*sys.argv[1:])
