"""10,000 small transactions on a table of steady size. Latency, memory and the file must stay flat."""

import resource
import statistics
import sys
import time

import harness
import numpy as np

import rsdb

ROWS, STAGES = 5_000, 10


def main(transactions: int = 10_000) -> None:
    random, stage_size = np.random.default_rng(0), transactions // STAGES

    def new_row(key: int) -> dict[str, float]:
        return {
            "id": key,
            **dict(zip("abcd", random.random(4).tolist(), strict=True)),
            "class": int(random.integers(3)),
        }

    with harness.database([new_row(key) for key in range(ROWS)]) as db:
        model = db.create_model("t", "class", relation=rsdb.Neighborhood(0.15), thresholds=rsdb.Thresholds(0.6, 0.2))
        writes = [
            lambda oldest: model.insert([new_row(oldest + ROWS)]),
            lambda oldest: model.upsert([new_row(oldest + int(random.integers(ROWS)))]),
            lambda oldest: db.execute("UPDATE t SET class = (class + 1) % 3 WHERE id = ?", [oldest + ROWS // 2]),
            lambda oldest: model.delete(oldest),
        ]
        print(f"\n### A soak: insert, upsert, SQL update and delete in turn, on {ROWS:,} x 4\n")
        harness.row("Transactions", "Median", "99th percentile", "Median CPU", "Peak memory", "File and log")
        harness.row(*["---:"] * 6)
        for stage in range(STAGES):
            waits, efforts = [], []
            for number in range(stage * stage_size, (stage + 1) * stage_size):
                began, effort = time.perf_counter(), time.process_time()
                writes[number % len(writes)](number // len(writes))
                waits.append(time.perf_counter() - began)
                efforts.append(time.process_time() - effort)
            times = statistics.median(waits), statistics.quantiles(waits, n=100)[-1], statistics.median(efforts)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            sizes = (f"{size / 1e6:.0f} MB" for size in (peak, model.status().file_bytes))
            harness.row(f"{(stage + 1) * stage_size:,}", *map(harness.duration, times), *sizes)
        model.verify()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
