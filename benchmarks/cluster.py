"""A build on a local Dask cluster of one worker and of two, beside the same build with no cluster."""

import distributed
import harness
from generated import Shape
from harness import database, seconds

import rsdb

CASES = [
    (rsdb.Tolerance(0.2, 0.2), Shape(20, clustered=False), 130_000),
    (rsdb.Neighborhood(0.026), Shape(6), 1_000_000),
]


def build_time(rows, relation, **connecting):
    def build():
        with database(rows, **connecting) as db:
            return seconds(lambda: db.create_model("t", "class", relation=relation))

    return harness.duration(harness.typical(build, runs=2))


def on_workers(rows, relation, workers):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, scheduler_kwargs=scheduler, silence_logs=50, **settings
    ) as cluster:
        return build_time(rows, relation, cluster=cluster.scheduler_address)


def main():
    columns = "Relation", "Attributes", "Rows", "No cluster, 2 threads", "1 worker", "2 workers"
    harness.heading("A build on a local cluster", *columns)
    for relation, shape, size in CASES:
        rows = shape.table(size)
        times = build_time(rows, relation), on_workers(rows, relation, 1), on_workers(rows, relation, 2)
        harness.row(type(relation).__name__, shape, f"{size:,}", *times)


if __name__ == "__main__":
    main()
