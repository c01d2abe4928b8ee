"""Small reads and writes at 20,000 and 1,000,000 rows, in plain durable one-row inserts from the same run.

Arguments choose other sizes, or a case such as `window`; `all` runs every case.
"""

import json
import statistics
import subprocess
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
    objects = db.execute("SELECT id FROM t ORDER BY id DESC LIMIT 100")  # These are inside any window.
    report("`neighbors(key)`", lambda: model.neighbors(objects.pop()[0]), 8)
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
    insert = f"INSERT INTO t VALUES ({', '.join(f':{name}' for name in bench.loaded.column_names)})"

    def run(statement, parameters):
        with engine.begin() as connection:
            result = connection.execute(sqlalchemy.text(statement), parameters())
            return result.returns_rows and result.all()

    def key():
        return {"id": bench.key()}

    with rsdb.connect(engine):
        for label, statement, parameters in (
            ("INSERT", insert, bench.row),
            ("UPDATE", "UPDATE t SET a0 = a0 + 0.01 WHERE id = :id", key),
            ("DELETE", "DELETE FROM t WHERE id = :id", key),
            ("Regions by key", "FROM t_regions WHERE id = :id", key),
        ):
            bench.report(f"{label} through SQLAlchemy", partial(run, statement, parameters), turn=3)
    engine.dispose()


def through_the_command_line(bench, path):
    """Each command is a cold process, which scans the table once and has no cache."""

    def command(verb, *arguments, rows=None):
        line = [sys.executable, "-m", "rsdb", verb, path, *map(str, arguments)]
        subprocess.run(line, input=rows and json.dumps(rows), text=True, check=True, capture_output=True)

    for label, work in {
        "insert": lambda: command("insert", "t", "-", rows=bench.row()),
        "delete": lambda: command("delete", "t", bench.key()),
        "neighbors": lambda: command("neighbors", "t", bench.key()),
        "summary": lambda: command("summary", "t"),
        "decide": lambda: command("decide", "t", "-", rows=bench.row()),
    }.items():
        bench.report(f"`rsdb {label}`", work, turn=1)


def measure(size, case):
    harness.heading(f"{size:,} x {SHAPE}, {case}, against a plain durable insert")
    with ExitStack() as stack:
        bench = Bench(stack, size)
        db = stack.enter_context(database(bench.loaded))
        operations(bench, db, db.create_model("t", "class", **CASES[case](size)))
        if case == "default":
            ((path,),) = db.execute("SELECT path FROM duckdb_databases() WHERE path IS NOT NULL")
            db.close()
            through_sqlalchemy(bench, path)
            through_the_command_line(bench, path)
            beside_many_models(bench, stack.enter_context(rsdb.connect(path)))


def main(*arguments):
    sizes = [int(argument) for argument in arguments if argument.isdigit()] or SIZES
    for case in (
        CASES if "all" in arguments else [argument for argument in arguments if argument in CASES] or ["default"]
    ):
        for size in sizes:
            measure(min(size, MOST_DOMINANCE_ROWS) if case == "dominance" else size, case)


if __name__ == "__main__":
    main(*sys.argv[1:])
