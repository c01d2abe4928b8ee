"""Builds and batches on generated data of many shapes and sizes, each beside the fastest exact peer."""

import sys

import contest
import harness
import peers
from generated import Shape
from harness import database

import rsdb

SMALL, MEDIUM, LARGE = 200, 20_000, 1_000_000
ALL_PAIRS = 100_000  # The largest size for work that no tree can prune.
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
AGAINST_SCIPY = {"build": 4, "insert": 2}  # The targets on plain clustered data of 6 and of 24 attributes.


def peer_times(relation, rows, cut, only=None):
    if isinstance(relation, rsdb.Equivalence):
        group = "SELECT * EXCLUDE (id), count(*) FROM t GROUP BY ALL"
        whole, part = (contest.in_duckdb(group, t=each) for each in (rows, rows[cut:]))
        return {"build": whole, "insert": part, "delete": part}
    points, classes = peers.scaled(rows)
    candidates = contest.counters(relation, peers.nominal(rows), points)
    candidates = {only: candidates[only]} if only else candidates
    onto_old = points[:cut], points[cut:], classes[cut:]
    return {
        "build": contest.fastest(candidates, (points, points, classes)),
        "insert": contest.fastest(candidates, (points[cut:], points, classes), onto_old),
        "delete": contest.fastest(candidates, onto_old),
    }


def measure(relation, shape, size):
    """Print one row. Returns the rows for the table against SciPy."""
    rows, cut = shape.table(size), size - size // 9
    if relation == PICKED:  # The peers are given the radius, so rsdb is too.
        with database(rows) as db:
            relation = db.create_model("t", "class").relation
    ours = harness.cycle(rows, rows[cut:], runs=6, patience=8, relation=relation)
    cells = (
        f"{harness.duration(ours[work])}, {peer.ratio(ours[work])} {peer}{' **missed**' * peer.misses(ours[work])}"
        for work, peer in peer_times(relation, rows, cut).items()
    )
    radius = f"({relation.radius:.2g})" if isinstance(relation, rsdb.Neighborhood) else ""
    harness.row(type(relation).__name__ + radius, shape, f"{size:,}", *cells)
    if not radius or shape not in (Shape(6), Shape(24)):
        return []
    scipy, case = peer_times(relation, rows, cut, only="SciPy"), f"{shape}, {size:,} rows, radius {relation.radius:.2g}"
    return [(f"{case}: {work}", ours[work], scipy[work].seconds, target) for work, target in AGAINST_SCIPY.items()]


def main(largest=LARGE):
    columns = "Relation", "Attributes", "Rows", "Build", "Insert a ninth", "Delete a ninth"
    harness.heading("Generated data: rsdb's time, and how many times faster it is than the fastest peer", *columns)
    against_scipy = []
    for relation, shape, sizes in CASES:
        for size in sizes:
            against_scipy += measure(relation, shape, size) if size <= largest else []
    harness.heading("Clustered data, against SciPy alone")
    for row in against_scipy:
        harness.faster(*row)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
