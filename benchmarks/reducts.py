"""Reducts: from scratch against scikit-rough, tracked against from scratch, and on wide and long tables.

scikit-rough needs an environment of its own:

    python -m venv peer && peer/bin/pip install scikit-rough scikit-learn==1.5.2
    RSDB_SKROUGH_PYTHON=peer/bin/python python benchmarks/reducts.py
"""

import os
import statistics
import subprocess
from contextlib import ExitStack
from functools import partial
from itertools import product
from operator import methodcaller
from pathlib import Path
from typing import Any

from generated import Shape
from harness import (
    database,
    duration,
    faster,
    heading,
    memory,
    peak_megabytes,
    public_table,
    row,
    seconds,
    table_path,
    timed,
    within,
)
from reducts_paper import SETS, SETTINGS

import rsdb

MEASURES = ("dependency", "entropy")
RELATIONS: dict[str, dict[str, Any]] = {
    "Neighborhood()": {},
    "Tolerance(0.1)": {"relation": rsdb.Tolerance(0.1)},
    "Tolerance(0.2, 0.2), precision 0.2": SETTINGS,
}


def main() -> None:
    small_sets()  # First, while no kernel is loaded.
    against_scikit_rough()
    tracking()
    tracked_writes()
    large_sets()


def against_scikit_rough() -> None:
    heading("A reduct from scratch under Equivalence, against scikit-rough's greedy search")
    python = os.environ.get("RSDB_SKROUGH_PYTHON")
    for name, target in (("connect4", 2), ("mushroom", 1), ("chess", 1)):
        with database(public_table(name, shuffled=False)) as db:
            model = db.create_model("t", decision="class", relation=rsdb.Equivalence())
            command = [python, Path(__file__).with_name("reducts_peer.py"), table_path(name)]
            peer = python and subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
            for measure in MEASURES:
                ours = timed(partial(model.reduct, measure))
                work = f"{name}, {measure}: {len(model.reduct(measure))} attributes"
                if peer:
                    faster(f"{work} (peer: {int(peer[1])})", ours, float(peer[0]), target)
                else:
                    row(work, duration(ours), "not run", "", "set RSDB_SKROUGH_PYTHON to a Python with scikit-rough")


def tracking(size: int = 20_000, batches: int = 9) -> None:
    """The same batches go to a model that tracks and to one that does not. The upkeep is the difference."""
    heading(f"Keeping a reduct through a 1% batch: {size:,} rows of adult, Tolerance(0.1), against from scratch")
    rows, step = public_table("adult"), size // 100
    for measure in MEASURES:
        with database(rows[:size]) as plain_db, database(rows[:size]) as tracking_db:
            plain, tracked = (
                db.create_model("t", decision="class", relation=rsdb.Tolerance(0.1)) for db in (plain_db, tracking_db)
            )
            reduct, repairs, times = tracked.track_reduct(measure), 0, []
            for start in range(size, size + batches * step, step):
                times.append([seconds(partial(model.insert, rows[start : start + step])) for model in (plain, tracked)])
                repairs, reduct = repairs + (reduct != tracked.reduct(measure)), tracked.reduct(measure)
            tracked.verify()
            scratch = timed(partial(plain.reduct, measure))
        upkeep = statistics.median(both[1] - both[0] for both in times)
        verdict = "10x faster, or under 50 ms" + ("" if scratch >= 10 * upkeep or upkeep < 0.05 else ", **missed**")
        work = f"{measure}: the reduct's upkeep ({repairs} of {batches} batches repaired it)"
        row(work, duration(upkeep), duration(scratch), f"{scratch / upkeep:.1f}x faster", verdict)
        without, together = map(statistics.median, zip(*times, strict=True))
        faster(f"{measure}: the whole insert, against an insert and then a search", together, without + scratch)


def tracked_writes(sizes: tuple[int, ...] = (20_000, 1_000_000), writes: int = 60) -> None:
    """Each row goes in turn to a model that tracks nothing, and to one for each measure."""
    heading("A one-row write with a tracked reduct, against one without")
    for size, relation in product(sizes, (rsdb.Neighborhood(), rsdb.Equivalence(bins=4))):
        table = Shape(10).table(size + 2 * writes)
        new, keys = table[size:].to_pylist(), range(1, size, size // (2 * writes))
        work = {
            "insert": [methodcaller("insert", [each]) for each in new[:writes]],
            "update": [
                methodcaller("update", [each | {"id": key}]) for each, key in zip(new[writes:], keys[::2], strict=False)
            ],
            "delete": [methodcaller("delete", [key]) for key in keys[1::2]],
        }
        with ExitStack() as stack:
            files = [stack.enter_context(database(table[:size])) for _ in range(1 + len(MEASURES))]
            models = [db.create_model("t", decision="class", relation=relation) for db in files]
            for model, measure in zip(models[1:], MEASURES, strict=True):
                model.track_reduct(measure)
            for verb, calls in work.items():
                times = [[seconds(partial(call, model)) for model in models] for call in calls]
                untracked, *tracked = map(statistics.median, zip(*times, strict=True))
                for measure, ours in zip(MEASURES, tracked, strict=True):
                    within(f"{size:,} rows, {type(relation).__name__}, {measure}: {verb}", ours, untracked, 3)


def small_sets() -> None:
    heading("A reduct from scratch on the five incomplete, mixed sets")
    for name, options in SETS.items():
        with database(public_table(name)) as db:
            model = db.create_model("t", decision="class", **SETTINGS, **options)
            for measure in MEASURES:
                ours = timed(partial(model.reduct, measure))
                row(
                    f"{name}, {measure}", duration(ours), "", "", "under 0.2 s" + ("" if ours < 0.2 else ", **missed**")
                )


def large_sets() -> None:
    heading("A reduct from scratch on a wide and on a long table")
    for name in ("madelon", "adult"):
        for label, settings in RELATIONS.items():
            with database(public_table(name)) as db:
                model = db.create_model("t", decision="class", **settings)
                model.reduct("entropy", loss=0.9)  # Loads the kernels, which are compiled once per installation.
                for measure in MEASURES:
                    ours = seconds(partial(model.reduct, measure))
                    verdict = "within 10 s" + ("" if ours <= 10 else ", **missed**")
                    row(f"{name}, {label}, {measure}", duration(ours), "", "", verdict)
            script = f"import reducts; reducts.search({name!r}, {label!r})\n"
            memory(f"{name}, {label}: the whole process", peak_megabytes(script), 1000)


def search(name: str, label: str) -> None:
    with database(public_table(name)) as db:
        db.create_model("t", decision="class", **RELATIONS[label]).reduct()


if __name__ == "__main__":
    main()
