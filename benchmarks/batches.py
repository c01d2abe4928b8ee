"""Large work: a batch with many classes, dominance with very many, and a build of ten million rows.

An argument gives another number of rows for that build. `ninths` and `relations` time the other batches and streams.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
from generated import Shape
from harness import database, seconds

import rsdb

ROWS, LARGEST = 1_000_000, 10_000_000
MANY_UNIONS = (
    "CREATE TABLE t AS SELECT range AS id, random() AS a, random() AS b, range % 1000 AS class FROM range(5000)"
)


def many_classes():
    shape = Shape(6, classes=200)
    rows = shape.table(ROWS)
    times = harness.cycle(rows, rows[-ROWS // 9 :], runs=3, patience=120)
    for work, target in (("insert", 2), ("delete", None)):
        harness.faster(f"{ROWS:,} x {shape}: {work} a ninth, against a build", times[work], times["build"], target)


def dominance_times():
    """The times of a build, and of inserting a row in the middle of the others."""
    with database() as db:
        db.execute(MANY_UNIONS)
        build = seconds(lambda: db.create_model("t", "class", relation=rsdb.Dominance()))
        return build, seconds(lambda: db.model("t").insert([{"id": -1, "a": 0.5, "b": 0.5, "class": 5}]))


def many_unions():
    title = "Dominance, 5,000 rows in 1,000 classes"
    build, one_row = np.median([dominance_times() for _ in range(4)][1:], axis=0)
    harness.faster(f"{title}: insert one row, against a build", one_row, build, 10)
    harness.memory(f"{title}: peak memory", harness.peak_megabytes("import batches\nbatches.dominance_times()\n"), 500)


def load(path, size):
    with rsdb.connect(path) as db:
        db.load("t", Shape(10).table(size))


def largest_build(size):
    """One process loads the table and another builds the model, so the peak is that of the build alone."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "bench.duckdb"))
        loading = f"import batches\nbatches.load({path!r}, {size})"
        subprocess.run([sys.executable, "-c", loading], cwd=Path(__file__).parent, check=True)
        building = f"import rsdb\nwith rsdb.connect({path!r}) as db:\n    db.create_model('t', 'class')\n"
        peaks = []
        time = seconds(lambda: peaks.append(harness.peak_megabytes(building)))
    title = f"{size:,} x {Shape(10)}"
    harness.row(f"{title}: build, in a new process", harness.duration(time), "", "", "")
    harness.memory(f"{title}: peak memory of the build", peaks[0], 4_000 if size == LARGEST else None)


def main(largest=LARGEST):
    harness.heading("Many classes and many rows")
    many_classes()
    many_unions()
    largest_build(largest)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
