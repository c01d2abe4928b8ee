"""The experiment of Wang Yinglong et al. on incremental reducts of incomplete, mixed data, as a Markdown table.

Each set is shuffled. A model on its first 60% tracks a reduct, and the rest arrives in four batches.
"""

import statistics
from functools import partial

import numpy as np
import pyarrow as pa
from harness import database, duration, public_table, row, seconds, timed

import rsdb

SETTINGS = {"relation": rsdb.Tolerance(0.2, 0.2), "thresholds": rsdb.Thresholds.variable_precision(0.2)}
SETS: dict[str, dict[str, list[str]]] = {
    "echocardiogram_alive": {},
    "hepatitis": {},
    "automobile": {},
    "crx": {"numeric": ["A11", "A14"]},  # Written with leading zeros.
    "dermatology": {},
}
SHARES = (60, 70, 80, 90, 100)
_RUNS = 3
_FOLDS = 10


def main() -> None:
    row(
        "Set",
        "Share",
        "Rows",
        "Size, tracked",
        "Size, afresh",
        "Insert",
        "Insert, tracking",
        "Search afresh",
        "Accuracy, reduct",
        "Accuracy, all",
    )
    row("---", *["---:"] * 9)
    for name, options in SETS.items():
        rows = public_table(name)
        ends = [round(len(rows) * share / 100) for share in SHARES]
        runs = [_run(rows, ends, options) for _ in range(_RUNS)]
        columns = [column for column in rows.column_names if column not in ("id", "class")]
        for share, end, results in zip(SHARES, ends, zip(*runs, strict=True), strict=True):
            (tracked, afresh, _), times = results[0], zip(*(times for *_, times in results), strict=True)
            plain, tracking, search = (duration(statistics.median(each)) for each in times)
            first = share == SHARES[0]
            title = f"{name.removesuffix('_alive')} ({len(columns)})" if first else ""
            inserts = ("", "") if first else (plain, tracking)
            scores = (f"{_accuracy(rows[:end], some, options):.1%}" for some in (tracked, columns))
            row(title, f"{share}%", end, len(tracked), len(afresh), *inserts, search, *scores)


def _run(
    rows: pa.Table, ends: list[int], options: dict[str, list[str]]
) -> list[tuple[list[str], list[str], list[float]]]:
    """At each share: the tracked reduct, the one from scratch, and the three times."""
    results = []
    with database(rows[: ends[0]]) as plain_db, database(rows[: ends[0]]) as tracking_db:
        plain, tracked = (
            db.create_model("t", decision="class", **SETTINGS, **options) for db in (plain_db, tracking_db)
        )
        tracked.track_reduct("entropy")
        for start, end in zip([ends[0], *ends], ends, strict=False):
            times = [
                seconds(partial(model.insert, rows[start:end])) if end > start else 0 for model in (plain, tracked)
            ]
            search = timed(partial(plain.reduct, "entropy"), runs=1)
            results.append((tracked.reduct("entropy"), plain.reduct("entropy"), [*times, search]))
        tracked.verify()
    return results


def _accuracy(rows: pa.Table, columns: list[str], options: dict[str, list[str]]) -> float:
    """Of a vote among the 5 nearest rows, by 10-fold cross-validation. The reduct is not chosen again in each fold."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import KFold, cross_val_score
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    frame = rows.to_pandas().dropna(subset="class").astype(dict.fromkeys(options.get("numeric", ()), float))
    numeric = list(frame[columns].select_dtypes(np.number))
    nominal = [column for column in columns if column not in numeric]
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
    )
    features = frame[columns].astype(dict.fromkeys(nominal, str))
    folds = KFold(_FOLDS, shuffle=True, random_state=0)
    classifier = make_pipeline(encoder, KNeighborsClassifier(5))
    return cross_val_score(classifier, features, frame["class"].astype(str), cv=folds, error_score="raise").mean()


if __name__ == "__main__":
    main()
