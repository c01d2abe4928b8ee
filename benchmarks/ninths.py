"""The neighbourhood paper's experiment: nine parts, eight insertions, eight deletions, radii 0.10 to 0.28.

Each update is timed beside a rebuild of the same rows. With a path as its argument, it saves the plot there.
"""

import itertools
import sys

import harness
import numpy as np
from harness import database, seconds
from matplotlib.figure import Figure

import rsdb

SETS = ("magic", "letter", "shuttle", "skin")
RADII = np.round(np.arange(0.10, 0.29, 0.02), 2)
THRESHOLDS = rsdb.Thresholds(0.75, 0.55, "defer")


def experiment(rows, radius):
    """[insert or delete, step, update or rebuild]: seconds."""
    cuts = np.linspace(0, len(rows), 10).astype(int)
    first, *parts = (rows[start:stop] for start, stop in itertools.pairwise(cuts))
    ranges = {name: (min(values := rows[name].to_pylist()), max(values)) for name in rows.column_names[1:-1]}
    with database(first) as db:
        model = db.create_model("t", "class", relation=rsdb.Neighborhood(radius), thresholds=THRESHOLDS, ranges=ranges)
        inserts = [(seconds(lambda p=p: model.insert(p)), seconds(model.rebuild)) for p in parts]
        deletes = [(seconds(lambda p=p: model.delete(p["id"])), seconds(model.rebuild)) for p in parts[::-1]]
    return np.array([inserts, deletes])


def plot(results, path):
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(2, len(results), sharex="row", sharey="col")
    for column, (name, times) in zip(panels.T, results.items(), strict=True):
        column[0].set_title(name)
        for direction, (axes, parts) in enumerate(zip(column, (range(2, 10), range(8, 0, -1)), strict=True)):
            for way, label in enumerate(("incremental", "rebuild")):
                each = times[:, direction, :, way] * 1000
                axes.plot(parts, np.median(each, axis=0), marker="o", markersize=3, label=label)
                axes.fill_between(parts, each.min(axis=0), each.max(axis=0), alpha=0.15)
            axes.set_xlabel(f"ninths after the {('insertion', 'deletion')[direction]}")
            axes.spines[["top", "right"]].set_visible(False)
        column[0].set_ylim(bottom=0)
    panels[1, 0].invert_xaxis()
    for axes in panels[:, 0]:
        axes.set_ylabel("milliseconds")
    panels[0, 0].legend(frameon=False)
    figure.savefig(path, dpi=100)


def main(path=None):
    results = {}
    harness.heading("Eight insertions and eight deletions at ten radii, against rebuilding after each")
    for name in SETS:
        rows = harness.public_table(name)
        experiment(rows, RADII[0])  # Loads the kernel.
        times = results[name] = np.array([experiment(rows, radius) for radius in RADII])
        for direction, work in enumerate(("insertions", "deletions")):
            harness.faster(f"{name}: all {work}", *times[:, direction].sum(axis=(0, 1)), 3)
    if path:
        plot(results, path)


if __name__ == "__main__":
    main(*sys.argv[1:])
