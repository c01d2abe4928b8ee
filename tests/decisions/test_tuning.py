"""What `tune` picks under costs, with a rare class, and with a confidence."""

import math
from fractions import Fraction

import numpy as np
import pytest
from simulation import picked_errors

import rsdb
from rsdb import Equivalence, Thresholds
from rsdb.decisions.picking import binomial_cdf

COSTS = Thresholds.from_costs(accept=(0, 20), defer=(5, 5), reject=(500, 0))


def rare_class(db, peak, rows=1_500, **options):
    """The class `true` occurs only above x = 0.95, with the probability `peak`."""
    random = np.random.default_rng(0)
    x = random.random(rows)
    db.load("t", {"x": x, "class": (x > 0.95) & (random.random(rows) < peak)})
    return db.create_model("t", "class", **options)


def tuned(model, *arguments, **options):
    settings = model.tune(*arguments, **options).to_arrow_table().to_pylist()
    (picked,) = (row for row in settings if row["picked"])
    return settings, picked


def test_costs_are_kept_and_the_cheapest_setting_is_picked(db):
    model = rare_class(db, 0.4, thresholds=COSTS)
    for bound in (None, 0.02):
        settings, picked = tuned(model, bound, apply=True)
        assert picked["cost"] == min(row["cost"] for row in settings)
        assert {row["min_neighbors"] for row in settings} == {10, 20, 50, 100, 200}
        assert (model.thresholds.costs, model.relation.radius) == (COSTS.costs, picked["radius"])
        assert model.min_neighbors == picked["min_neighbors"]
    legitimate, fraud, overall = model.evaluate().to_arrow_table().to_pylist()
    paid = 20 * fraud["accepted_wrong"] + 5 * overall["deferred"] + 500 * fraud["rejected_wrong"]
    assert legitimate["cost"] == fraud["cost"] == picked["cost"] == pytest.approx(paid / 1_500)
    assert tuned(model, 0.5, thresholds=[Thresholds(0.5, 0.5), Thresholds(0.76, 0.01)])[1]["alpha"] == 0.75


@pytest.mark.parametrize("sample", [None, 100])
def test_a_setting_that_never_catches_a_class_is_skipped(db, sample):
    random = np.random.default_rng(0)
    db.load("t", {"x": np.arange(2_000) % 4, "class": random.random(2_000) < 0.02})
    model = db.create_model("t", "class", relation=Equivalence())
    assert model.tune(sample=sample).aggregate("min(error) < 0.1").fetchall() == [(True,)]
    with pytest.raises(rsdb.Error, match="never decided correctly"):
        model.tune(0.1, apply=True, sample=sample)
    assert model.version == 1


def test_max_class_error_bounds_the_rare_class(db):
    model = rare_class(db, 0.6)
    assert tuned(model, 0.05)[1]["class_error"] > 0.03
    _, picked = tuned(model, apply=True, max_class_error=0.03)
    assert max(error for (error,) in model.evaluate().project("error").fetchall()) == picked["class_error"] <= 0.03


def test_a_confidence_allows_for_the_number_of_settings(db):
    """With no error in 100 trials, 0.97 ** 100 is just below 0.05."""
    db.load("t", {"x": [0, 1] * 50, "class": ["a", "b"] * 50})
    model = db.create_model("t", "class", relation=Equivalence())
    assert tuned(model, 0.03, confidence=0.95, thresholds=[])[1]["error"] == 0
    for options in ({"max_error": 0.03}, {"max_error": 0.029, "thresholds": []}, {"max_class_error": 0.05}):
        with pytest.raises(rsdb.Error, match=r"with confidence 0\.95"):
            model.tune(confidence=0.95, **options)


@pytest.mark.parametrize(("wrong", "decided"), [(0, 0), (0, 7), (3, 40), (40, 40), (30, 2_000)])
def test_the_binomial_tail_is_exact(wrong, decided):
    p = Fraction(1, 20)
    expected = sum(math.comb(decided, k) * p**k * (1 - p) ** (decided - k) for k in range(wrong + 1))
    assert binomial_cdf(wrong, decided, 0.05) == pytest.approx(float(expected), rel=1e-9)


def test_the_bound_holds_for_new_rows_as_often_as_it_says():
    plain, sure = zip(*picked_errors(20, rows=600, max_error=0.15, confidences=(None, 0.9)), strict=True)
    assert sum(error > 0.15 for error in plain if error) > 2  # Without a confidence, the pick flatters itself.
    assert sum(error is not None for error in sure) >= 10
    assert sum(error > 0.15 for error in sure if error) <= 2
