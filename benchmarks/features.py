"""Every feature, through Python, SQL and the command line, beside its fastest peer.

`python benchmarks/features.py 20000` stops at that many rows.
"""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import contest
import duckdb
import harness
import pyarrow.csv
from feature_peers import Peers, as_command
from generated import Shape
from harness import duration, seconds

import rsdb

INTERFACES = "Python", "SQL", "Command line"
THRESHOLDS = rsdb.Thresholds(0.8, 0.2)
NEIGHBORHOOD = rsdb.Neighborhood(), []  # A relation, and its flags.
EQUIVALENCE = rsdb.Equivalence(bins=4), ["--relation", "equivalence", "--bins", 4]
TOLERANCE = rsdb.Tolerance(0.05, 0.2), ["--relation", "tolerance", "--radius", 0.05, "--mismatch-share", 0.2]
DOMINANCE = rsdb.Dominance(0.8), ["--relation", "dominance", "--credibility", 0.8]
MIXED = Shape(8, classes=3, nominal=2)
SMALL, MEDIUM, LARGE, ALL_PAIRS = 200, 20_000, 1_000_000, 100_000
CASES = [
    (NEIGHBORHOOD, MIXED, [SMALL, MEDIUM, LARGE]),
    (NEIGHBORHOOD, Shape(3, clustered=False), [MEDIUM, LARGE]),
    (NEIGHBORHOOD, Shape(24), [MEDIUM]),
    (NEIGHBORHOOD, Shape(500, clustered=False), [SMALL, 2_000]),
    (NEIGHBORHOOD, Shape(6, classes=200), [MEDIUM]),
    (NEIGHBORHOOD, Shape(6, duplicates=True), [MEDIUM, LARGE]),
    (NEIGHBORHOOD, Shape(10, missing=0.2), [MEDIUM]),
    (EQUIVALENCE, MIXED, [SMALL, MEDIUM, LARGE]),
    (TOLERANCE, Shape(8, classes=3, missing=0.2, nominal=2), [SMALL, MEDIUM, ALL_PAIRS]),
    (DOMINANCE, Shape(8, clustered=False, classes=3), [SMALL, MEDIUM, ALL_PAIRS]),
]
_ROUNDS = 3  # The median leaves out the first, which loads the kernels for the larger sizes too.


def features(relation, flags, size):
    """Name, then the Python call, the SQL and the command. In turn, they leave the table the rows that it had."""
    cls = ">=1" if relation.targets.is_ordered else "1"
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


def in_process(db, listed):
    """One round: the times by feature and interface, and what Python answered."""
    times, answers = {}, {}

    def answer(name, call):
        answers[name] = fetched(call(db))

    for name, call, *_ in listed:
        times[name, "Python"] = seconds(partial(answer, name, call))
    for name, _, sql, _ in listed:
        if sql:
            times[name, "SQL"] = seconds(lambda: fetched(db.sql(sql)))  # noqa: B023
    return times, answers


def measure(relation, flags, shape, size):
    """rsdb's times by feature and interface, and the peers' by feature. Only a command's includes starting Python."""
    rows, listed, rounds = shape.table(size), features(relation, flags, size), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        pyarrow.csv.write_csv(rows[size - size // 9 :], "ninth.csv")
        pyarrow.csv.write_csv(rows[size - 1 :], "row.csv")
        Path("label.csv").write_text("id,class\n1,1\n")
        with rsdb.connect("t.duckdb") as db:
            db.load("t", rows)
            for number in range(_ROUNDS if size <= MEDIUM else 1):
                if number:
                    db.drop_model("t")
                times, answers = in_process(db, listed)
                for key, time in times.items():
                    rounds[key].append(time)
            peers = Peers(db, rows, answers)
            db.drop_model("t")
        times = {key: statistics.median(each) for key, each in rounds.items()}
        for name, *_, (verb, *arguments) in listed:
            command = [sys.executable, "-m", "rsdb", verb, "t.duckdb", "t", *map(str, arguments)]
            times[name, "Command line"] = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    return times, peers.by_feature()


def show(case, times, peers):
    """Print a case's table. Returns its ratios where the peer's work takes a while."""
    harness.heading(f"{case}: rsdb's time, and how many times as fast that is", "Feature", "Peer", *INTERFACES)
    ratios = []
    for name in dict.fromkeys(name for name, _ in times):
        peer, cells = peers.get(name), []
        for interface in INTERFACES:
            ours = times.get((name, interface))
            if not (ours and peer):
                cells.append(duration(ours) if ours else "")
                continue
            theirs = as_command(peer) if interface == "Command line" else peer
            cells.append(f"{duration(ours)}, {theirs.ratio(ours)}")
            if peer.seconds > contest.WORTH_A_TARGET:
                ratios.append((theirs.seconds / ours, case, name, interface, duration(ours), peer))
        harness.row(name, f"{peer}: {duration(peer.seconds)}" if peer else "none", *cells)
    return ratios


def main(largest=LARGE):
    warnings.filterwarnings("ignore", "No (certain|possible) rule covers")
    ratios = []
    for (relation, flags), shape, sizes in CASES:
        for size in (size for size in sizes if size <= largest):
            case = f"{type(relation).__name__}, {shape}, {size:,} rows"
            ratios += show(case, *measure(relation, flags, shape, size))
    worst = sorted(each for each in ratios if each[0] < 2)
    title = f"Below 2x a peer that needs over {contest.WORTH_A_TARGET} s: {len(worst)} of {len(ratios)}, worst first"
    harness.heading(title, "Case", "Feature", "Interface", "rsdb", "Peer", "Ratio")
    for ratio, *cells in worst:
        harness.row(*cells, f"{ratio:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
