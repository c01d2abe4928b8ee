"""Reading and writing rows, against DuckDB's own reader and writer in the same run."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import duckdb

from rsdb import io
from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.io.write import TableWriter

ROWS = 1_000_000
REPEATS = 3
TABLE = """
    SELECT i + 1 AS id, round(random(), 4) AS a, round(random() * 100, 2) AS b, random() AS c,
        (random() * 1000)::INT AS d, (random() * 10)::INT AS e, round(random(), 3) AS f,
        if(i % 50 = 0, NULL, round(random(), 3)) AS g, ['red', 'green', 'blue'][1 + i % 3] AS h,
        DATE '2024-01-01' + (i % 365)::INT AS day, 'class ' || i % 4 AS class
    FROM range($size) AS numbers(i)
"""


def best(action: Callable[[], object], repeats: int = REPEATS) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def load(path: Path, by_rsdb: bool) -> tuple[float, float]:
    """The seconds and the peak megabytes that it takes to load the file into a new database on disk."""

    def once() -> None:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(f"{folder}/new.duckdb") as connection:
            if by_rsdb:
                session = Session(connection)
                with session.transaction():
                    io.load(session, "t", path)
            else:
                connection.execute("CREATE TABLE t AS FROM read_csv(?, sample_size = -1)", [str(path)])

    seconds = best(once, repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return seconds, peak


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(task: str, ours: float, peer: float) -> None:
    print(f"{task:<36} rsdb {ours * 1000:9.2f} ms   DuckDB {peer * 1000:9.2f} ms   ratio {ours / peer:5.2f}")


def write_files(folder: Path, size: int) -> None:
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t AS {TABLE}", {"size": size})
        for suffix in ("csv", "jsonl"):
            connection.execute(f"COPY t TO '{folder}/rows.{suffix}'")


def compare_loads(folder: Path, size: int) -> None:
    """Each in a process of its own, started while this one is small, so that its peak memory is its own."""
    runs = [in_new_process(load, folder / "rows.csv", by_rsdb) for by_rsdb in (True, False) * REPEATS]
    (ours, our_peak), (peer, peak) = min(runs[::2]), min(runs[1::2])
    report(f"load {size:,} rows of CSV", ours, peer)
    print(f"{'  peak memory':<36} rsdb {our_peak:9.0f} MB   DuckDB {peak:9.0f} MB")


def compare_streams(session: Session, table: tables.Table, path: Path) -> None:
    connection, copy = session.connection, path.with_stem("copy")
    ours = best(lambda: sum(map(len, io.batches(path, table, size=100_000, wait=1))))
    peer = best(lambda: connection.sql(f"FROM '{path}'").to_arrow_table())
    report(f"stream {path.suffix} in batches of 100,000", ours, peer)

    def write_copy() -> None:
        with TableWriter(output=copy) as writer:
            writer.write(connection.table("t"))

    ours = best(write_copy)
    report(f"write {path.suffix}", ours, best(lambda: connection.execute(f"COPY t TO '{copy}'")))


def time_check(session: Session, table: tables.Table, task: str, given: object) -> None:
    seconds = best(lambda: io.conform(session, given, table, required=()), 50)
    print(f"{task:<36} rsdb {seconds * 1000:9.2f} ms")


def main(size: int = ROWS) -> None:
    with tempfile.TemporaryDirectory() as name, duckdb.connect() as connection:
        folder, session = Path(name), Session(connection)
        in_new_process(write_files, folder, size)
        compare_loads(folder, size)
        connection.execute(f"CREATE TABLE t AS FROM '{folder}/rows.csv'")
        table = tables.require(session, "t")
        for suffix in ("csv", "jsonl"):
            compare_streams(session, table, folder / f"rows.{suffix}")
        frame = connection.table("t").limit(50_000).to_arrow_table()
        time_check(session, table, "check one dict", frame[:1].to_pylist())
        time_check(session, table, "check 50,000 rows of Arrow", frame)


if __name__ == "__main__":
    main()
