"""Choosing a rule's next condition: every value of every attribute is scored at once, from one sort."""

import numpy as np

from rsdb.rules import bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import MISSING, Condition
from rsdb.rules.objects import Objects

SAMPLE = 256
"""The objects of each side on which conditions are compared. The chosen one is applied to all."""


def best_condition(objects: Objects, good: Bits, bad: Bits, signs: tuple[str, ...]) -> Condition | None:
    """The condition of the highest FOIL gain that keeps a good object and shuts out a bad one, if there is one."""
    good_rows, bad_rows = bits.rows(good, SAMPLE), bits.rows(bad, SAMPLE)
    goods, bads = len(good_rows), len(bad_rows)
    size = goods + bads
    keys = objects.codes.take(np.concatenate([good_rows, bad_rows]), axis=0).T.astype(np.int32, order="C")
    keys *= 2
    keys[:, :goods] += 1
    keys.sort()

    # A run is one attribute's objects of one value and side. Each run of good ones offers conditions.
    is_end = np.ones(keys.shape, bool)
    np.not_equal(keys[:, 1:], keys[:, :-1], out=is_end[:, :-1])
    ends = is_end.ravel().nonzero()[0]
    key, axis, length = keys.take(ends), ends // size, ends + 1
    length[1:] -= ends[:-1] + 1
    code, is_good = key >> 1, key & 1
    missing = np.zeros((2, len(keys)), np.int64)
    gaps = (code == MISSING).nonzero()[0]
    missing[1 - is_good[gaps], axis[gaps]] = length[gaps]
    good_so_far = (length * is_good).cumsum()
    runs = is_good.nonzero()[0]
    has_bad_twin = (key[runs - 1] == key[runs] - 1) & (axis[runs - 1] == axis[runs])
    axis, code = axis[runs], code[runs]

    # [good or bad, run]: the objects with the run's value, and those with at most that value.
    equal = np.array([length[runs], length[runs - 1] * has_bad_twin])
    up_to = good_so_far[runs] - axis * goods
    up_to = np.array([up_to, ends[runs] + 1 - axis * size - up_to])
    missing = missing.take(axis, axis=1)
    passing = missing if objects.monotone else 0
    is_word = objects.nominal[axis] | (code == MISSING)
    kept = {"<=": up_to - missing, ">=": np.array([[goods], [bads]]) - up_to + equal}
    counts = np.array([np.where(is_word, equal, kept[sign]) + passing for sign in signs])
    kept_good, kept_bad = counts[:, 0], counts[:, 1]

    weight = (bits.count(bad) / bads) / (bits.count(good) / goods)
    gain = kept_good * np.log((1 + weight * bads / goods) / (1 + weight * kept_bad / kept_good))
    gain[(kept_bad >= bads) | (objects.monotone & (code == MISSING))] = -np.inf
    way, best = divmod(int(gain.argmax()), len(runs))
    if gain[way, best] == -np.inf:
        return None
    return Condition(int(axis[best]), "in" if is_word[best] else signs[way], (int(code[best]),))
