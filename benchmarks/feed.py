"""What the change feed adds to deleting a ninth and inserting it again."""

import harness
import numpy as np
from generated import Shape
from harness import database, seconds

import rsdb

ROUNDS = 15
THRESHOLDS = rsdb.Thresholds(0.8, 0.2)


def measure(name, rows, relation):
    batch, settings = rows[-len(rows) // 9 :], {"relation": relation, "thresholds": THRESHOLDS}
    with database(rows) as recording, database(rows) as silent:
        models = [
            recording.create_model("t", "class", **settings),
            silent.create_model("t", "class", keep_changes=0, **settings),
        ]

        def cycle(model):
            return seconds(lambda: (model.delete(batch["id"]), model.insert(batch)))

        times = [list(map(cycle, models)) for _ in range(ROUNDS)]  # In turns, so that a busy moment slows both.
    ours, bare = np.median(times[1:], axis=0)
    verdict = "at most 10%" + ("" if ours <= 1.1 * bare else ", **missed**")
    harness.row(name, harness.duration(ours), harness.duration(bare), f"{ours / bare - 1:+.0%}", verdict)


def main():
    columns = "Data", "With the feed", "With `keep_changes=0`", "Cost", "Target"
    harness.heading("The change feed, while a ninth is deleted and inserted again", *columns)
    for name in ("magic", "letter", "shuttle", "skin"):
        measure(name, harness.public_table(name), rsdb.Neighborhood(0.15))
    shape = Shape(6, classes=200)
    measure(f"100,000 rows, {shape}", shape.table(100_000), rsdb.Neighborhood())


if __name__ == "__main__":
    main()
