"""Neighbourhood regions on four UCI sets, against SciPy's k-d tree, which stores nothing."""

import harness
import peers
from harness import database

import rsdb

RADIUS = 0.15
RELATION = rsdb.Neighborhood(RADIUS)
TARGETS = {"magic": (4, 2, 1), "letter": (4, 2, 1), "shuttle": (20, 10, 5), "skin": (20, 10, 5)}


def batches(name):
    rows = harness.public_table(name)
    cut = len(rows) - len(rows) // 9
    points, classes = peers.scaled(rows)
    old, new = (points[:cut], classes[:cut]), (points[cut:], classes[cut:])
    ours, (build, insert, delete) = harness.cycle(rows, rows[cut:], relation=RELATION), TARGETS[name]
    peer = harness.peer_timed(lambda: peers.scipy_counts(points, points, classes, RADIUS))
    harness.faster(f"{name}: build", ours["build"], peer, build)
    peer = harness.peer_timed(lambda: peers.new_pairs(peers.scipy_counts, old, new, RADIUS))
    harness.faster(f"{name}: insert a ninth", ours["insert"], peer, insert)
    peer = harness.peer_timed(lambda: peers.scipy_counts(old[0], *new, RADIUS))
    harness.faster(f"{name}: delete that ninth", ours["delete"], peer, delete)


def single_rows(name, count=200):
    rows = harness.public_table(name)
    with database(rows[:-count]) as db:
        model = db.create_model("t", "class", relation=RELATION)
        ours, plain = harness.beside_plain_inserts(rows[:-count], rows[-count:], lambda row: model.insert([row]))
    harness.within(f"{name}: insert one row, against a plain insert", ours, plain, 15)


def peak_memory(name):
    """In a process of its own, which loads the file and builds the model."""
    script = (
        "import harness, rsdb\n"
        f"with harness.database(harness.table_path({name!r})) as db:\n"
        f"    db.create_model('t', 'class', relation=rsdb.{RELATION})\n"
    )
    harness.memory(f"{name}: peak memory of a build", harness.peak_megabytes(script), 600)


def main():
    harness.heading(f"Neighborhood({RADIUS}), against SciPy's cKDTree")
    for name in TARGETS:
        batches(name)
    for name in ("magic", "letter"):
        single_rows(name)
    peak_memory("skin")


if __name__ == "__main__":
    main()
