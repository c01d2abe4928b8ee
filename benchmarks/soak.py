"""10,000 small transactions on a table of steady size. Latency, memory and the file must stay flat."""

import itertools
import resource
import statistics
import sys
from functools import partial

import harness
import numpy as np

import rsdb

ROWS, STAGES, TURN = 5_000, 10, 100


def transactions(db):
    """An endless round of one-row writes to a new model, each run and timed when it is asked for."""
    random = np.random.default_rng(0)

    def new_row(key):
        values = dict(zip("abcd", random.random(4).tolist(), strict=True))
        return {"id": key, **values, "class": int(random.integers(3))}

    db.load("t", [new_row(key) for key in range(ROWS)])
    model = db.create_model("t", "class", relation=rsdb.Neighborhood(0.15), thresholds=rsdb.Thresholds(0.6, 0.2))
    for oldest in itertools.count():
        writes = [
            partial(model.insert, [new_row(oldest + ROWS)]),
            partial(model.upsert, [new_row(oldest + int(random.integers(ROWS)))]),
            partial(db.execute, "UPDATE t SET class = (class + 1) % 3 WHERE id = ?", [oldest + ROWS // 2]),
            partial(model.delete, oldest),
        ]
        yield from map(harness.seconds, writes)


def stage(aged, size):
    """Times on the aged file, and in between on a new one, which tells ageing from a busy machine."""
    waits, controls = [], []
    with harness.database() as db:
        young = transactions(db)
        while len(waits) < size:
            waits += itertools.islice(aged, TURN)
            controls += itertools.islice(young, TURN // 8)
    return waits, controls


def main(total=10_000):
    columns = "Transactions", "Median", "Against a new file", "99th percentile", "Peak memory", "File and log"
    harness.heading(f"A soak: insert, upsert, SQL update and delete in turn, on {ROWS:,} x 4", *columns)
    with harness.database() as db:
        aged, done = transactions(db), 0
        while done < total:
            waits, controls = stage(aged, total // STAGES)
            done, median = done + len(waits), statistics.median(waits)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            harness.row(
                f"{done:,}",
                harness.duration(median),
                f"{median / statistics.median(controls):.2f}x",
                harness.duration(statistics.quantiles(waits, n=100)[-1]),
                *(f"{size / 1e6:.0f} MB" for size in (peak, db.model("t").status().file_bytes)),
            )
        db.model("t").verify()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
