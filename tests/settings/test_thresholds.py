from fractions import Fraction

import numpy as np
import pytest

import rsdb
from rsdb import Thresholds


def regions(thresholds, size):
    support, sizes = np.arange(size + 1), np.full(size + 1, size)
    accepted, rejected = thresholds.accepts(support, sizes), thresholds.rejects(support, sizes)
    return "".join(np.where(accepted, "P", np.where(rejected, "N", "b")))


@pytest.mark.parametrize(
    ("thresholds", "expected"),
    [
        (Thresholds(), "NbbbbbbbbbP"),
        (Thresholds(0.7, 0.3), "NNNNbbbPPPP"),
        (Thresholds(0.7, 0.3, "defer"), "NNNbbbbbPPP"),
        (Thresholds(0.7, 0.3, "accept"), "NNNbbbbPPPP"),
        (Thresholds(1, 0, "accept"), "NbbbbbbbbbP"),
        (Thresholds(1, 0, "defer"), "bbbbbbbbbbb"),
        (Thresholds.variable_precision(0.3), "NNNbbbbPPPP"),  # In floats, 1 - 0.3 is not 0.7.
        (Thresholds(np.float32(0.7), np.float32(0.3)), "NNNNbbbPPPP"),
    ],
)
def test_ties_at_seven_and_three_of_ten(thresholds, expected):
    assert regions(thresholds, 10) == expected


def test_a_threshold_is_the_number_that_was_written():
    assert regions(Thresholds(Fraction(2, 3), Fraction(1, 3), "defer"), 3) == "NbbP"
    assert regions(Thresholds(0.6666666666666666, 0.3333333333333333, "defer"), 3) == "NbPP"
    large = Thresholds(2 / 3, 0).accepts(np.array([1_399_999_999, 1_400_000_000]), np.full(2, 2_100_000_000))
    assert large.tolist() == [False, True]


def test_costs_give_the_bayesian_thresholds():
    assert Thresholds.from_costs(accept=(0, 8), defer=(2, 2), reject=(6, 0)) == Thresholds(0.75, Fraction(1, 3))
    assert Thresholds.from_costs(accept=(0, 4), defer=(3, 3), reject=(6, 0)) == Thresholds(0.4, 0.4)


def test_thresholds_and_their_costs_survive_storage():
    thresholds = Thresholds.from_costs(accept=(0, 8), defer=(2, 2.5), reject=(6, 0), ties="defer")
    restored = Thresholds.from_json(thresholds.to_json())
    assert (restored, restored.costs) == (thresholds, thresholds.costs)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Thresholds(0.3, 0.7), "beta is above alpha"),
        (lambda: Thresholds(0, 0), "out of range"),
        (lambda: Thresholds(float("nan")), "not a finite number"),
        (lambda: Thresholds(ties="round"), "'decide', 'defer', 'accept'"),
        (lambda: Thresholds.variable_precision(0.5), "0 <= k < 0.5"),
        (lambda: Thresholds.from_costs((3, 8), (2, 2), (6, 0)), "accept <= defer < reject"),
        (lambda: Thresholds.from_costs(1, (2, 2), (6, 0)), "two costs"),
    ],
)
def test_bad_thresholds_are_refused(make, message):
    with pytest.raises(rsdb.Error, match=message):
        make()
