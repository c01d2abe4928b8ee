"""What all benchmarks share: data, durable databases, timing, and one way to print a result."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

import rsdb

DATA = Path(os.environ.get("RSDB_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def table_path(name: str) -> Path:
    path = DATA / "tables" / f"{name}.csv"
    if not path.is_file():
        sys.exit(f"{path} is absent. Point RSDB_DATA at a folder whose tables/ holds the UCI sets as CSV.")
    return path


def public_table(name: str, shuffled: bool = True) -> pa.Table:
    """A public data set, with `id` counting from 1 in the order of its rows."""
    rows = duckdb.read_csv(str(table_path(name)), sample_size=-1).to_arrow_table()
    if shuffled:
        rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    return rows.set_column(0, "id", pa.array(np.arange(1, len(rows) + 1)))


@contextmanager
def database(rows: Any = None, **connecting: Any) -> Iterator[rsdb.Database]:
    """A new database file, with the rows as table `t`."""
    with tempfile.TemporaryDirectory() as folder, rsdb.connect(Path(folder, "bench.duckdb"), **connecting) as db:
        if rows is not None:
            db.load("t", rows)
            db.execute("CHECKPOINT")
        yield db


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical(measure: Callable[[], float], runs: int = 5, patience: float = 3) -> float:
    """The median of some runs, after one to warm up. Slow work gets fewer."""
    measure()
    times = [measure()]
    while len(times) < runs and sum(times) < patience:
        times.append(measure())
    return statistics.median(times)


def timed(work: Callable[[], object], runs: int = 5, patience: float = 3) -> float:
    return typical(lambda: seconds(work), runs, patience)


def peer_timed(work: Callable[[], object]) -> float:
    """Like `timed`, but a peer that takes seconds is run once: it has nothing to compile."""
    first = seconds(work)
    return first if first > 1.5 else timed(work)


def cycle(rows: pa.Table, batch: pa.Table, runs: int = 6, patience: float = 10, **options: Any) -> dict[str, float]:
    """Median times to build on all rows in a new file, to delete the batch, to insert it again, and to rebuild."""
    times = []
    while len(times) < runs and sum(map(sum, times)) < patience:
        with database(rows) as db:
            build = seconds(partial(db.create_model, "t", "class", **options))
            model = db.model("t")
            later = partial(model.delete, batch["id"]), partial(model.insert, batch), model.rebuild
            times.append([build, *map(seconds, later)])
    warm = times[1:] or times
    return dict(zip(("build", "delete", "insert", "rebuild"), np.median(warm, axis=0), strict=True))


def beside_plain_inserts(loaded: pa.Table, rows: pa.Table, insert: Callable[[dict], object]) -> tuple[float, float]:
    """The median time to insert one row: by `insert`, and durably into a DuckDB table that has no model."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(Path(folder, "plain.duckdb")) as plain:
        plain.from_arrow(loaded).create("t")
        plain.execute("ALTER TABLE t ADD PRIMARY KEY (id); CHECKPOINT")
        statement = f"INSERT INTO t VALUES ({', '.join('?' * rows.num_columns)})"
        ours, theirs = [], []
        for start in range(0, len(rows), 25):  # In turns, so that a busy moment slows both, yet each runs warm.
            turn = rows[start : start + 25].to_pylist()
            ours += [seconds(partial(insert, row)) for row in turn]
            theirs += [seconds(partial(plain.execute, statement, list(row.values()))) for row in turn]
    return statistics.median(ours), statistics.median(theirs)


def peak_megabytes(script: str) -> float:
    """The most memory that a new Python process holds while it runs the script. Needs Linux."""
    script += "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    command = [sys.executable, "-c", script]
    return int(subprocess.check_output(command, cwd=Path(__file__).parent).split()[-1]) / 1000


def heading(title: str, *columns: str) -> None:
    columns = columns or ("Work", "rsdb", "Peer", "Ratio", "Target")
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def faster(work: str, ours: float, peer: float, target: float | None = None) -> None:
    """A row for work that should be at least `target` times as fast as its peer."""
    verdict = "" if target is None else f"{target:g}x faster" + ("" if peer / ours >= target else ", **missed**")
    row(work, duration(ours), duration(peer), f"{peer / ours:.1f}x faster", verdict)


def within(work: str, ours: float, peer: float, target: float | None = None) -> None:
    """A row for work that should take at most `target` times as long as its peer."""
    verdict = "" if target is None else f"within {target:g}x" + ("" if ours / peer <= target else ", **missed**")
    row(work, duration(ours), duration(peer), f"{ours / peer:.1f}x the time", verdict)


def memory(work: str, megabytes: float, target: float | None = None) -> None:
    verdict = "" if target is None else f"under {target:,} MB" + ("" if megabytes < target else ", **missed**")
    row(work, f"{megabytes:,.0f} MB", "", "", verdict)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def duration(time: float) -> str:
    return f"{time:.2f} s" if time >= 1 else f"{time * 1000:.3g} ms" if time < 0.1 else f"{time * 1000:.0f} ms"
