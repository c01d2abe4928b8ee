"""Dominance, tolerance, equivalence and streams on UCI sets, against the ways they are usually computed."""

import tempfile
from collections import Counter, deque
from pathlib import Path

import contest
import duckdb
import harness
import peers
from harness import database, seconds

import rsdb

BATCH = 50_000
THRESHOLDS = rsdb.Thresholds(0.75, 0.3)


def against_matrix(name, relation):
    rows = harness.public_table(name)
    points, classes = peers.scaled(rows)
    ours, title = harness.cycle(rows, rows[-len(rows) // 10 :], relation=relation), f"{name}, {type(relation).__name__}"
    matrix = contest.counters(relation, peers.nominal(rows), points)["NumPy"]
    peer = harness.peer_timed(lambda: matrix(points, points, classes))
    harness.faster(f"{title}: build, against a NumPy relation matrix", ours["build"], peer, 5)
    for work in ("insert", "delete"):
        harness.faster(f"{title}: {work} a tenth, against its rebuild", ours[work], ours["rebuild"], 3)


def plain_loop(rows, window):
    """Each row's region for each class on arrival, from a dict and a deque. Nothing is stored."""
    recent, sizes, supports, alpha, beta = deque(), Counter(), Counter(), THRESHOLDS.alpha, THRESHOLDS.beta
    for *point, cls in rows:
        point = tuple(point)
        recent.append((point, cls))
        sizes[point] += 1
        supports[point, cls] += 1
        if len(recent) > window:
            old = recent.popleft()
            sizes[old[0]] -= 1
            supports[old] -= 1
        for target in (1, 2):
            probability = supports[point, target] / sizes[point]
            yield "POS" if probability >= alpha else "NEG" if probability <= beta else "BND"


def stream_time(rows, window):
    with database(rows[:0]) as db:
        settings = {"relation": rsdb.Equivalence(), "thresholds": THRESHOLDS, "window": rsdb.Window(window)}
        model, starts = db.create_model("t", "class", **settings), range(0, len(rows), BATCH)
        return seconds(lambda: [model.stream(rows[start : start + BATCH]).to_arrow_table() for start in starts])


def plain_insert_time(rows):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder, "plain.duckdb")) as plain:
        plain.from_arrow(rows[:0]).create("t")
        plain.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
        batches = [plain.from_arrow(rows[start : start + BATCH]) for start in range(0, len(rows), BATCH)]
        return seconds(lambda: [batch.insert_into("t") for batch in batches])


def streams():
    rows = harness.public_table("skin")
    tuples = list(zip(*(column.to_pylist() for column in rows.columns[1:]), strict=True))
    for window in (100, 2_000, 100_000):
        ours = harness.typical(lambda: stream_time(rows, window))  # noqa: B023
        peer = harness.timed(lambda: deque(plain_loop(tuples, window), 0))  # noqa: B023
        work = f"skin, stream with a window of {window:,} ({len(rows) / ours:,.0f} rows/s), against a Python loop"
        harness.faster(work, ours, peer, 2)
    floor = harness.typical(lambda: plain_insert_time(rows))
    harness.within("skin, that last stream, against inserting its batches into a table with no model", ours, floor)


def grouping():
    rows = harness.public_table("connect4")
    ours = harness.cycle(rows, rows[:1], relation=rsdb.Equivalence())
    with duckdb.connect() as plain:
        plain.from_arrow(rows).create("t")
        peer = harness.timed(lambda: plain.sql("SELECT * EXCLUDE (id), count(*) FROM t GROUP BY ALL").to_arrow_table())
    harness.within("connect4, Equivalence: build, against GROUP BY", ours["build"], peer, 3)


def main():
    harness.heading("The other relations, and streams")
    against_matrix("magic", rsdb.Dominance(0.7, order={"class": ["g", "h"]}))
    against_matrix("adult", rsdb.Tolerance(0.2, 0.2))
    streams()
    grouping()


if __name__ == "__main__":
    main()
