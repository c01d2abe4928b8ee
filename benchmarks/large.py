"""A million rows: what one more costs, and how time and memory grow on the way there."""

import harness
from generated import Shape
from harness import database, seconds

import rsdb

SHAPE, ROWS, SINGLES = Shape(10), 1_000_000, 100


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


def single_rows():
    harness.heading(f"One more row at {ROWS:,} x 10, against a plain durable insert")
    for shape in (SHAPE, Shape(10, clustered=False)):
        rows = shape.table(ROWS + 2 * SINGLES)
        with database(rows[:ROWS]) as db:
            model = db.create_model("t", "class")
            statement = f"INSERT INTO t VALUES ({', '.join('?' * rows.num_columns)})"
            ways = {
                "`model.insert`": (rows[ROWS:-SINGLES], lambda row: model.insert([row]), 30),  # noqa: B023
                "raw SQL": (rows[-SINGLES:], lambda row: db.execute(statement, list(row.values())), 100),  # noqa: B023
            }
            for way, (new, insert, target) in ways.items():
                harness.within(f"{shape}: {way}", *harness.beside_plain_inserts(rows[:ROWS], new, insert), target)


def main():
    with database(SHAPE.table(20_000)) as db:
        db.create_model("t", "class", relation=rsdb.Neighborhood(0.1))  # Loads the kernel.
    growth()
    single_rows()


if __name__ == "__main__":
    main()
