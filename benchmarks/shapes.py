"""Builds and batches on generated data of many shapes and sizes, each beside the fastest exact peer."""

import math
import sys
from functools import partial

import duckdb
import harness
import numpy as np
import peers
from generated import Shape
from harness import database, seconds

import rsdb

SMALL, MEDIUM, LARGE = 200, 20_000, 1_000_000
ALL_PAIRS = 100_000  # The largest size for work that no tree can prune.
PEER_PATIENCE = 8  # Seconds. A slower peer is timed on some of its queries, and scaled.
WORTH_A_TARGET = 0.2
PICKED, DOMINANCE, TOLERANCE = rsdb.Neighborhood(), rsdb.Dominance(0.7), rsdb.Tolerance(0.1, 0.2)
MIXED = Shape(12, missing=0.2, nominal=4)

CASES = [
    (PICKED, Shape(3, clustered=False), [SMALL, MEDIUM, LARGE]),
    (PICKED, Shape(6), [MEDIUM, LARGE]),
    (rsdb.Neighborhood(0.15), Shape(6), [MEDIUM, 200_000]),
    (PICKED, Shape(10, clustered=False), [MEDIUM, LARGE]),
    (PICKED, Shape(24), [MEDIUM, 200_000]),
    (PICKED, Shape(24, clustered=False), [MEDIUM]),
    (PICKED, Shape(100), [MEDIUM]),
    (PICKED, Shape(100, clustered=False), [MEDIUM]),
    (PICKED, Shape(500, clustered=False), [SMALL, MEDIUM]),
    (PICKED, Shape(6, classes=200), [MEDIUM, LARGE]),
    (PICKED, Shape(6, duplicates=True), [MEDIUM, LARGE]),
    (PICKED, Shape(10, missing=0.2), [MEDIUM, ALL_PAIRS]),
    (PICKED, Shape(12, nominal=4), [MEDIUM, LARGE]),
    (TOLERANCE, MIXED, [SMALL, MEDIUM, ALL_PAIRS]),
    (TOLERANCE, Shape(100, clustered=False), [MEDIUM]),
    (DOMINANCE, Shape(10, clustered=False, classes=5), [SMALL, MEDIUM, ALL_PAIRS]),
    (rsdb.Dominance(), Shape(3, clustered=False), [MEDIUM, ALL_PAIRS]),
    (rsdb.Equivalence(), Shape(10, nominal=10), [SMALL, MEDIUM, LARGE]),
    (rsdb.Equivalence(), Shape(10), [LARGE]),
]


def contenders(relation, rows, points):
    """The peers that can compute this relation, each as a function of (queries, points, classes)."""
    nominal, width = peers.nominal(rows), points.shape[1]
    if isinstance(relation, rsdb.Dominance):
        allowance = width - math.ceil(round(width * relation.credibility, 9))
        return {"NumPy": partial(peers.matrix_counts, fails=peers.worse(nominal), allowance=allowance, converse=True)}
    if isinstance(relation, rsdb.Tolerance):
        fails = peers.mismatches(np.full(width, relation.radius * peers.TIE))
        allowance = math.floor(round(relation.mismatch_share * (width + 1), 9))
        return {"NumPy": partial(peers.matrix_counts, fails=fails, allowance=allowance)}
    trees = {"SciPy": peers.scipy_counts, "scikit-learn": peers.sklearn_counts}
    trees |= {"DuckDB": peers.sql_counts} if width <= 100 else {}  # A longer sum passes its limit on depth.
    usable = {"matrix product": peers.product_counts} | ({} if np.isnan(points).any() else trees)
    return {name: partial(counts, radius=relation.radius) for name, counts in usable.items()}


def peer_time(counts, queries, points, classes, patience=PEER_PATIENCE):
    """The time for all queries, and whether it had to be scaled up from some of them."""
    setup, tried = seconds(lambda: counts(queries[:2], points, classes)), 64
    while True:
        taken = seconds(lambda: counts(queries[:tried], points, classes))  # noqa: B023
        if tried >= len(queries):
            return min(taken, seconds(lambda: counts(queries, points, classes))) if taken < 1 else taken, False
        whole = setup + max(taken - setup, 0) * len(queries) / tried
        if taken > max(patience / 10, 3 * setup) and whole > patience:
            return whole, True
        tried = len(queries) if taken > 2 * setup and whole < patience else 4 * tried


def fastest(candidates, *passes):
    """The name and the time of the peer that does the passes, each (queries, points, classes), soonest."""
    if len(candidates) > 1:
        rough = {name: peer_time(counts, *passes[0], patience=0.5)[0] for name, counts in candidates.items()}
        candidates = {name: candidates[name] for name in rough if rough[name] < 1.5 * min(rough.values())}
    results = []
    for name, counts in candidates.items():
        times, scaled = zip(*(peer_time(counts, *each) for each in passes), strict=True)
        results.append((sum(times), name + (", scaled" if any(scaled) else "")))
    return min(results)


def grouping_times(rows, cut):
    with duckdb.connect() as plain:
        plain.from_arrow(rows).create("t")
        group = "SELECT * EXCLUDE (id), count(*) FROM t WHERE id > {} GROUP BY ALL".format
        whole, part = (harness.timed(lambda: plain.sql(group(first)).to_arrow_table()) for first in (0, cut))  # noqa: B023
    return {"build": (whole, "DuckDB"), "insert": (part, "DuckDB"), "delete": (part, "DuckDB")}


def peer_times(relation, rows, cut):
    if isinstance(relation, rsdb.Equivalence):
        return grouping_times(rows, cut)
    points, classes = peers.scaled(rows)
    candidates, onto_old = contenders(relation, rows, points), (points[:cut], points[cut:], classes[cut:])
    return {
        "build": fastest(candidates, (points, points, classes)),
        "insert": fastest(candidates, (points[cut:], points, classes), onto_old),
        "delete": fastest(candidates, onto_old),
    }


def measure(relation, shape, size):
    rows, cut = shape.table(size), size - size // 9
    if relation == PICKED:  # The peers are given the radius, so rsdb is too.
        with database(rows) as db:
            relation = db.create_model("t", "class").relation
    ours, theirs = (
        harness.cycle(rows, rows[cut:], runs=4, patience=5, relation=relation),
        peer_times(relation, rows, cut),
    )
    cells = []
    for work, (peer, name) in theirs.items():
        missed = " **missed**" if peer > WORTH_A_TARGET and peer < 2 * ours[work] else ""
        cells.append(f"{harness.duration(ours[work])}, {float(f'{peer / ours[work]:.2g}'):g}x {name}{missed}")
    radius = f"({relation.radius:.2g})" if isinstance(relation, rsdb.Neighborhood) else ""
    harness.row(type(relation).__name__ + radius, shape, f"{size:,}", *cells)


def main(largest=LARGE):
    columns = "Relation", "Attributes", "Rows", "Build", "Insert a ninth", "Delete a ninth"
    harness.heading("Generated data: rsdb's time, and how many times faster it is than the fastest peer", *columns)
    for relation, shape, sizes in CASES:
        for size in sizes:
            if size <= largest:
                measure(relation, shape, size)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
