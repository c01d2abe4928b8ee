"""Rules: their time beside two other learners', and how they fare on held-out rows. The report: its time and size."""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import harness
import numpy as np
import pyarrow as pa

import rsdb

SETS = {
    "mushroom": rsdb.Equivalence(),
    "connect4": rsdb.Equivalence(),
    "adult": rsdb.Neighborhood(),
    "magic": rsdb.Neighborhood(),
}
RIPPER_ROWS = 10_000  # It takes minutes on more.


def tree(rows: pa.Table, decision: str) -> Callable[[], object]:
    """A full decision tree is compiled code, and its paths are rules, though neither short nor by region."""
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    frame = rows.drop_columns("id").to_pandas()
    return lambda: DecisionTreeClassifier().fit(pd.get_dummies(frame.drop(columns=decision)), frame[decision])


def ripper(rows: pa.Table) -> Callable[[], object]:
    """wittgenstein's RIPPER, the sequential covering that Python has. It learns one class; rsdb, all."""
    import wittgenstein

    frame = rows.drop_columns("id").to_pandas()
    positive = frame["class"].value_counts().idxmin()
    return lambda: wittgenstein.RIPPER(random_state=0).fit(frame, class_feat="class", pos_class=positive)


def seconds(rows: pa.Table, decision: str, relation: object) -> float:
    with harness.database(rows) as db:
        model = db.create_model("t", decision=decision, relation=relation)
        return harness.timed(lambda: model.rules(kind="certain"), runs=3)


def held_out(name: str, relation: object) -> None:
    rows = harness.public_table(name)
    learnt = len(rows) * 3 // 4
    with harness.database(rows.slice(0, learnt)) as db:
        db.load("later", rows.slice(learnt))
        model = db.create_model("t", decision="class", relation=relation)
        for min_support in (1, 20):
            start, case = time.perf_counter(), model.rules(format="sql", min_support=min_support)
            taken, count = time.perf_counter() - start, len(model.rules(kind="certain", min_support=min_support))
            right = np.array(db.execute(f"SELECT ({case}) = class::VARCHAR FROM later"), float)
            shares = f"{np.isnan(right).mean():.1%}", f"{1 - np.nanmean(right):.1%}"
            harness.row(name, min_support, count, harness.duration(taken), *shares)


def report(rows: int, relation: object) -> None:
    with harness.database(rsdb.datasets.loans(rows)) as db, tempfile.TemporaryDirectory() as folder:
        model, page = db.create_model("t", decision="defaulted", relation=relation), Path(folder, "report.html")
        taken = harness.duration(harness.timed(lambda: model.report(page), runs=3))
        harness.row(f"{rows:,}", type(relation).__name__, taken, f"{page.stat().st_size // 1000} kB")


def main() -> None:
    warnings.simplefilter("ignore")
    harness.heading(f"Certain rules against RIPPER, on at most {RIPPER_ROWS:,} rows")
    for name, relation in SETS.items():
        rows = harness.public_table(name).slice(0, RIPPER_ROWS)
        harness.faster(name, seconds(rows, "class", relation), harness.seconds(ripper(rows)), target=2)

    harness.heading("Certain rules against a decision tree")
    jobs = {name: (harness.public_table(name), "class", relation) for name, relation in SETS.items()}
    jobs["loans, a million rows"] = rsdb.datasets.loans(1_000_000), "defaulted", rsdb.Equivalence()
    for name, (rows, decision, relation) in jobs.items():
        harness.within(name, seconds(rows, decision, relation), harness.peer_timed(tree(rows, decision)))

    print("\n### Certain rules on a held-out quarter\n")
    harness.row("Set", "min_support", "Rules", "Time", "Deferred", "Wrong, of the rest")
    harness.row("---", *["---:"] * 5)
    for name, relation in SETS.items():
        held_out(name, relation)

    print("\n### The report, on generated loans\n\n| Rows | Relation | Time | Size |\n| ---: | --- | ---: | ---: |")
    for size in (10_000, 1_000_000):
        for relation in (rsdb.Equivalence(), rsdb.Neighborhood()):
            report(size, relation)


if __name__ == "__main__":
    main()
