"""Chooses a rule's next condition."""

import numpy as np

from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import MISSING, Condition
from rsdb.rules.training_set import TrainingSet


def best_condition(objects: TrainingSet, good: Bits, bad: Bits, signs: tuple[str, ...]) -> Condition | None:
    """Return the condition with the highest FOIL gain that keeps a good object and rejects a bad one, if any does.

    Conditions are compared on a sample of each side. Each sampled value becomes the key `2 * code + is_good`, and
    each attribute's keys are sorted once. Equal keys form a run, and running sums over the runs give the good and
    bad objects that `=`, `<=` and `>=` would keep at each value. All attributes are thus scored at once.
    """
    good_rows, bad_rows = bits.rows(good, objects.sample_size), bits.rows(bad, objects.sample_size)
    goods, bads = len(good_rows), len(bad_rows)
    size = goods + bads
    keys = objects.codes.take(np.concatenate([good_rows, bad_rows]), axis=0).T.astype(np.int32, order="C")
    keys *= 2
    keys[:, :goods] += 1
    keys.sort()

    # Only the value of a good object can make a useful condition, so only the good runs are scored.
    is_end = np.ones(keys.shape, bool)
    np.not_equal(keys[:, 1:], keys[:, :-1], out=is_end[:, :-1])
    ends = is_end.ravel().nonzero()[0]
    key, attribute, length = keys.take(ends), ends // size, ends + 1
    length[1:] -= ends[:-1] + 1
    code, is_good = key >> 1, key & 1
    missing = np.zeros((2, len(keys)), np.int64)
    gaps = (code == MISSING).nonzero()[0]
    missing[1 - is_good[gaps], attribute[gaps]] = length[gaps]
    good_so_far = (length * is_good).cumsum()
    runs = is_good.nonzero()[0]
    has_bad_twin = (key[runs - 1] == key[runs] - 1) & (attribute[runs - 1] == attribute[runs])
    attribute, code = attribute[runs], code[runs]

    # [good or bad, run]: the objects with the run's value, and those with at most that value.
    equal = np.array([length[runs], length[runs - 1] * has_bad_twin])
    up_to = good_so_far[runs] - attribute * goods
    up_to = np.array([up_to, ends[runs] + 1 - attribute * size - up_to])
    missing = missing.take(attribute, axis=1)
    passing = missing if objects.monotone else 0
    is_equality = objects.nominal[attribute] | (code == MISSING)
    kept = {"<=": up_to - missing, ">=": np.array([[goods], [bads]]) - up_to + equal}
    counts = np.array([np.where(is_equality, equal, kept[sign]) + passing for sign in signs])
    kept_good, kept_bad = counts[:, 0], counts[:, 1]

    weight = (bits.count(bad) / bads) / (bits.count(good) / goods)
    gain = kept_good * np.log((1 + weight * bads / goods) / (1 + weight * kept_bad / kept_good))
    gain[(kept_bad >= bads) | (objects.monotone & (code == MISSING))] = -np.inf
    way, best = divmod(int(gain.argmax()), len(runs))
    if gain[way, best] == -np.inf:
        return None
    return Condition(int(attribute[best]), "in" if is_equality[best] else signs[way], (int(code[best]),))
