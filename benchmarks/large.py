"""A million rows: what a thousand more cost, and how time and memory grow on the way there."""

import statistics
from functools import partial

import harness
from generated import Shape
from harness import database, seconds

import rsdb

SHAPE, ROWS, BATCH, BATCHES = Shape(10), 1_000_000, 1_000, 9


def growth():
    harness.heading(
        f"Growth: {SHAPE}, with the radius picked for 10 neighbours", "Rows", "Build", "Peak memory", "File"
    )
    for size in (10_000, 100_000, ROWS):
        with database(SHAPE.table(size)) as db:
            before = seconds(lambda: db.create_model("t", "class"))
            db.drop_model("t")
            build = min(before, seconds(lambda: db.create_model("t", "class")))
            db.execute("CHECKPOINT")
            file = db.model("t").status().file_bytes
        script = (
            "import harness\nfrom generated import Shape\n"
            f"with harness.database({SHAPE!r}.table({size})) as db:\n    db.create_model('t', 'class')\n"
        )
        peak = harness.peak_megabytes(script)
        verdict = "" if size < ROWS else " (target: 2,000)" if peak < 2000 else " (target: 2,000, **missed**)"
        harness.row(f"{size:,}", harness.duration(build), f"{peak:,.0f} MB{verdict}", f"{file / 1e6:,.0f} MB")


def small_batches():
    harness.heading(f"{BATCH:,} rows into {ROWS:,} x {SHAPE}, against a build")
    rows = SHAPE.table(ROWS + BATCHES * BATCH)
    batches = [rows[start : start + BATCH] for start in range(ROWS, len(rows), BATCH)]
    with database(rows[:ROWS]) as db:
        build = seconds(lambda: db.create_model("t", "class"))
        db.execute("CHECKPOINT")
        model = db.model("t")
        inserts = [seconds(partial(model.insert, batch)) for batch in batches]
        deletes = [seconds(partial(model.delete, batch["id"])) for batch in batches]
    harness.faster("Insert", statistics.median(inserts), build, 20)
    harness.faster("Delete", statistics.median(deletes), build)


def main():
    with database(SHAPE.table(20_000)) as db:
        db.create_model("t", "class", relation=rsdb.Neighborhood(0.1))  # Loads the kernel.
    growth()
    small_batches()


if __name__ == "__main__":
    main()
