"""Tunes models on data whose true probabilities are known, to see how the picks fare on new rows.

`python tests/simulation.py RUNS` prints how often a pick breaks its bound.
"""

import sys
from contextlib import suppress

import numpy as np

import rsdb


def probability(points):
    return 1 / (1 + np.exp(-8 * (points["x"] + points["y"] - 1)))


def picked_errors(runs, rows, max_error, confidences, **options):
    """For each run, yield the true error of the pick at each confidence, or None where nothing was picked."""
    new = dict(zip("xy", np.random.default_rng(0).random((2, 4_000)), strict=True))
    for seed in range(1, runs + 1):
        random = np.random.default_rng(seed)
        points = dict(zip("xy", random.random((2, rows)), strict=True))
        with rsdb.connect() as db:
            db.load("t", points | {"class": random.random(rows) < probability(points)})
            model = db.create_model("t", "class", thresholds=rsdb.Thresholds(0.7, 0.3), max_stored_pairs=0)
            errors = [None] * len(confidences)
            for number, confidence in enumerate(confidences):
                with suppress(rsdb.Error):
                    model.tune(max_error, apply=True, confidence=confidence, **options)
                    (says,) = model.decide(new).project("coalesce((decision = 'true')::INT, -1)").fetchnumpy().values()
                    errors[number] = abs(says - probability(new))[says >= 0].mean()
            yield errors


if __name__ == "__main__":
    confidences = (None, 0.95)
    for label, limit, options in [("all settings", 0.15, {}), ("one setting", 0.105, {"radii": [], "thresholds": []})]:
        found = zip(*picked_errors(int(sys.argv[1]), 600, limit, confidences, **options), strict=True)
        for confidence, errors in zip(confidences, found, strict=True):
            picks = np.array([error for error in errors if error is not None])
            print(f"{label}, confidence {confidence}: {len(picks)} picks, {(picks > limit).sum()} above {limit}")
