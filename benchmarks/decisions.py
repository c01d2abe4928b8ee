"""Decisions: their quality on held-out rows, the picked radius, and speed against k nearest neighbours.

Run it whole, or name its parts: `python benchmarks/decisions.py quality radius speed`.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import count

import harness
import numpy as np
import pandas as pd
import pyarrow as pa
from generated import Shape
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

import rsdb
from rsdb.relations import Attribute
from rsdb.settings.radius import pick_radius

THRESHOLDS = rsdb.Thresholds(0.8, 0.2)
OBJECTS, ROWS = 100_000, 10_000


def quality() -> None:
    columns = "Set", "Rows", "Deferred", "rsdb", "10 nearest neighbours", "Random forest"
    harness.heading("Error on held-out rows, where each method defers as many", *columns)
    for name in ("crx", "adult", "wdbc", "hepatitis", "dermatology"):
        frame = _public(name).to_pandas()
        decided, wrong, peers = [], [], ([], [])
        for train, test in _folds(frame):
            with rsdb.connect() as db:
                db.load("t", train)
                found = db.create_model("t", "class", thresholds=THRESHOLDS).decide(test).df()["decision"]
            decided += found.notna().tolist()
            wrong += (found.notna() & (found != test["class"].astype(str).to_numpy())).tolist()
            known, new = _encoded(train, test)
            rivals = KNeighborsClassifier(10, n_jobs=-1), RandomForestClassifier(random_state=0, n_jobs=-1)
            for rival, outcomes in zip(rivals, peers, strict=True):
                shares = rival.fit(known, train["class"]).predict_proba(new)
                outcomes += zip(shares.max(axis=1), rival.classes_[shares.argmax(axis=1)] != test["class"], strict=True)
        errors = [sum(wrong) / sum(decided), *(_error_on_surest(outcomes, sum(decided)) for outcomes in peers)]
        harness.row(name, f"{len(frame):,}", *(f"{share:.1%}" for share in (1 - np.mean(decided), *errors)))


def _folds(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Five folds. A small set gets five shuffles of them, or a single row would move its error by a point."""
    for seed in range(5 if len(frame) < 1_000 else 1):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(frame, frame["class"]):
            yield frame.iloc[train], frame.iloc[test]


def _encoded(train: pd.DataFrame, test: pd.DataFrame) -> list[np.ndarray]:
    """Numbers scaled, with medians in their gaps; categories one-hot, so that a mismatch is a distance of 1."""
    both = pd.concat([train, test]).drop(columns=["id", "class"])
    numbers = both.select_dtypes("number").astype(float)
    known = numbers[: len(train)]
    parts = [(numbers.fillna(known.median()) - known.min()) / (known.max() - known.min()).replace(0, 1)]
    parts += [pd.get_dummies(both[name], dummy_na=True) / np.sqrt(2) for name in both if name not in numbers]
    return np.split(np.hstack(parts), [len(train)])


def _error_on_surest(outcomes: list[tuple[float, bool]], kept: int) -> float:
    """The error on the `kept` surest answers. Of those that tie at the cut, each is as likely to be kept."""
    sureness, wrong = np.array(outcomes).round(9).T
    cut = np.sort(sureness)[-kept]
    return (wrong[sureness > cut].sum() + wrong[sureness == cut].mean() * (kept - (sureness > cut).sum())) / kept


def radius() -> None:
    harness.heading("The picked radius", "Set", "Radius", "Other objects in the median neighbourhood")
    for name in ("wdbc", "crx", "adult", "skin", "madelon"):
        with harness.database(_public(name)) as db:
            model = db.create_model("t", "class")
            ((median,),) = db.execute("SELECT median(size) - 1 FROM t_regions")
            harness.row(name, model.relation.radius, f"{median:g}")
    harness.heading("Picking the radius, against a build with the radius given")
    for rows, width in ((1_000_000, 3), (100_000, 10)):
        points, table = _generated(Shape(width), rows)
        with harness.database(table) as db:
            pick = partial(pick_radius, points, rsdb.Neighborhood(), [Attribute("x", "DOUBLE")] * width)
            picking, relation = harness.timed(pick), rsdb.Neighborhood(pick())
            harness.within(f"{rows:,} x {width}", picking, _build_time(db, relation), 0.2)


def speed() -> None:
    evaluations = []
    harness.heading(f"decide on {ROWS:,} rows against {OBJECTS:,} objects, and KNeighborsClassifier(10).predict")
    for clustered in (True, False):
        for width in (3, 5, 10, 20, 50):
            shape = Shape(width, clustered)
            points, table = _generated(shape, OBJECTS + ROWS)
            work, new = str(shape), table[OBJECTS:]
            rival = KNeighborsClassifier(10, n_jobs=-1).fit(points[:OBJECTS], table["class"][:OBJECTS].to_numpy())
            with harness.database(table[:OBJECTS]) as db:
                model = db.create_model("t", "class", thresholds=THRESHOLDS)
                ours = harness.timed(lambda model=model, new=new: model.decide(new).to_arrow_table())
                peer = harness.peer_timed(lambda rival=rival, points=points: rival.predict(points[OBJECTS:]))
                harness.faster(work, ours, peer, 2)
                if width in (3, 10, 20):
                    evaluations.append((work, harness.peer_timed(model.evaluate), _build_time(db, model.relation)))
    for name in ("adult", "connect4", "letter", "skin"):
        with harness.database(_public(name)) as db:
            model = db.create_model("t", "class", thresholds=THRESHOLDS)
            evaluations.append((name, harness.timed(model.evaluate), _build_time(db, model.relation)))
    harness.heading("evaluate, against a build")
    for work, ours, build in evaluations:
        harness.within(work, ours, build, 2)


def _public(name: str) -> pa.Table:
    table = harness.public_table(name)
    for column in ("A11", "A14") if name == "crx" else ():  # Numbers, though written with leading zeros.
        table = table.set_column(table.column_names.index(column), column, table[column].cast(pa.int64()))
    return table


def _generated(shape: Shape, rows: int) -> tuple[np.ndarray, pa.Table]:
    """The points, scaled as rsdb scales them, and the table."""
    table = shape.table(rows)
    points = np.column_stack(table.drop_columns(["id", "class"]).columns)
    return (points - points.min(axis=0)) / np.ptp(points, axis=0), table


def _build_time(db: rsdb.Database, relation: rsdb.Neighborhood) -> float:
    names = (f"built{number}" for number in count())
    return harness.peer_timed(lambda: db.create_model("t", "class", name=next(names), relation=relation))


def main() -> None:
    quality()
    radius()
    speed()


if __name__ == "__main__":
    for part in sys.argv[1:] or ["main"]:
        {"main": main, "quality": quality, "radius": radius, "speed": speed}[part]()
