"""Every feature, through Python, SQL and the command line, on every relation and at three sizes."""

import contextlib
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import duckdb
import harness
import pyarrow.csv
from generated import Shape
from harness import seconds

import rsdb

SHAPE = Shape(8, classes=3, missing=0.02, nominal=2)
THRESHOLDS = rsdb.Thresholds(0.8, 0.2)
RELATIONS = [  # With its flags, and the most rows: fewer where no tree can prune the pairs.
    (rsdb.Neighborhood(), [], 1_000_000),
    (rsdb.Equivalence(bins=4), ["--relation", "equivalence", "--bins", 4], 1_000_000),
    (rsdb.Tolerance(0.05, 0.2), ["--relation", "tolerance", "--radius", 0.05, "--mismatch-share", 0.2], 100_000),
    (rsdb.Dominance(0.8), ["--relation", "dominance", "--credibility", 0.8], 100_000),
]


def features(relation, flags, size):
    """Name, then the Python call, the SQL and the command. Each runs once, and they leave the table as it was."""
    cls = ">=1" if relation.cones == 2 else "1"
    ninth, top = f"id > {size - size // 9}", f"id = {size}"
    keys = range(size - size // 9 + 1, size + 1)
    return [
        (
            "create",
            lambda db: db.create_model("t", "class", relation=relation, thresholds=THRESHOLDS),
            None,
            ["create", "--decision", "class", "--alpha", 0.8, "--beta", 0.2, *flags],
        ),
        (
            "delete a ninth",
            lambda db: db.model("t").delete(keys),
            f"DELETE FROM t WHERE {ninth}",
            ["delete", "--where", ninth],
        ),
        (
            "insert a ninth",
            lambda db: db.model("t").insert("ninth.csv"),
            "COPY t FROM 'ninth.csv'",
            ["insert", "ninth.csv"],
        ),
        ("delete a row", lambda db: db.model("t").delete(size), f"DELETE FROM t WHERE {top}", ["delete", size]),
        ("insert a row", lambda db: db.model("t").insert("row.csv"), "COPY t FROM 'row.csv'", ["insert", "row.csv"]),
        (
            "relabel a row",
            lambda db: db.model("t").upsert([{"id": 1, "class": None}]),
            "UPDATE t SET class = 0 WHERE id = 1",
            ["upsert", "label.csv"],
        ),
        ("summary", lambda db: db.model("t").summary(), "FROM t_summary", ["summary"]),
        (
            "regions of a class",
            lambda db: db.model("t").regions(cls),
            f"FROM t_regions WHERE class = '{cls}'",
            ["regions", "--class", cls, "--format", "csv"],
        ),
        ("neighbors", lambda db: db.model("t").neighbors(7), "FROM t_neighbors WHERE id = 7", ["neighbors", 7]),
        ("changes", lambda db: db.model("t").changes(), "FROM t_changes", ["changes", "--format", "csv"]),
        *(
            (
                f"{call} a ninth",
                lambda db, call=call: getattr(db.model("t"), call)("ninth.csv"),
                None,
                [call, "ninth.csv"],
            )
            for call in ("predict", "decide")
        ),
        ("explain", lambda db: db.model("t").explain(7), None, ["explain", 7]),
        *(
            (call, lambda db, call=call: getattr(db.model("t"), call)(), None, [call])
            for call in ("dependency", "status", "verify", "evaluate", "tune", "reduct", "rules")
        ),
        ("report", lambda db: db.model("t").report("report.html"), None, ["report", "report.html"]),
    ]


def fetched(result):
    return result.to_arrow_table() if isinstance(result, duckdb.DuckDBPyRelation) else result


def measure(relation, flags, size):
    """{feature: its times}. Python and SQL are warm; a command's time includes starting Python."""
    rows, listed = SHAPE.table(size), features(relation, flags, size)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pyarrow.csv.write_csv(rows[size - size // 9 :], "ninth.csv")
        pyarrow.csv.write_csv(rows[size - 1 :], "row.csv")
        Path("label.csv").write_text("id,class\n1,1\n")
        with rsdb.connect("t.duckdb") as db:
            db.load("t", rows)
            times = {name: [seconds(lambda: fetched(call(db)))] for name, call, *_ in listed}  # noqa: B023
            for name, _, sql, _ in listed:
                times[name].append(sql and seconds(lambda: fetched(db.sql(sql))))  # noqa: B023
            db.drop_model("t")
        for name, *_, (verb, *arguments) in listed:
            command = [sys.executable, "-m", "rsdb", verb, "t.duckdb", "t", *map(str, arguments)]
            times[name].append(seconds(lambda: subprocess.run(command, check=True, capture_output=True)))  # noqa: B023
    return times


def main(largest=1_000_000):
    warnings.filterwarnings("ignore", "No (certain|possible) rule covers")
    for relation, flags, most in RELATIONS:
        sizes = [size for size in (200, 20_000, most) if size <= largest]
        measure(relation, flags, 5_000)  # Loads the kernels.
        results = [measure(relation, flags, size) for size in sizes]
        title = f"{type(relation).__name__}, {SHAPE}: seconds through Python / SQL / the command line"
        harness.heading(title, "Feature", *(f"{size:,} rows" for size in sizes))
        for name in results[0]:
            harness.row(
                name,
                *(
                    " / ".join(f"{time:.{3 if time < 0.1 else 2}f}" if time else "-" for time in each[name])
                    for each in results
                ),
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
