"""Updates that are large enough to be cut into blocks and to compact the counts, against counts from NumPy."""

import numpy as np
import pytest

from rsdb import Dominance, Neighborhood, Thresholds

CASES = {
    "few classes": (Neighborhood(3), 4, 20_000, 3_000),
    "many classes": (Neighborhood(3), 200, 20_000, 3_000),
    "many unions": (Dominance(), 150, 1_200, 1_200),
}


def regions_of(db, keys):
    found = db.execute("SELECT id, class, region FROM t_regions WHERE id IN ?", [keys])
    return {(key, name): region for key, name, region in found}


@pytest.mark.parametrize("case", CASES)
def test_batches_keep_the_counts_and_flips_right_through_compacting(db, case):
    relation, classes, size, span = CASES[case]
    random = np.random.default_rng(0)
    x, labels = random.random(size).round(6) * span, random.integers(0, classes, size)
    db.load("t", {"id": np.arange(size), "x": x, "class": labels})
    model = db.create_model("t", "class", relation=relation, scale="none", thresholds=Thresholds(0.3, 0.1))
    is_present, watched, stored_rows = np.ones(size, bool), list(range(0, 40, 2)), []
    keys = np.flatnonzero((np.arange(size) % 2 == 1) & (x > span / 10))  # Some granules are out of their reach.
    for _ in range(6):
        before = regions_of(db, watched)
        if is_present.all():
            change = model.delete(keys)
        else:
            change = model.insert({"id": keys, "x": x[keys], "class": labels[keys]})
        is_present[keys] = ~is_present[keys]
        stored_rows += db.execute("SELECT count(*) FROM _rsdb.m1_counts")[0]

        after = regions_of(db, watched)
        flips = change.flips.filter(f"id IN {watched}").select("id, class, old_region, new_region").fetchall()
        assert set(flips) == {(*at, old, after[at]) for at, old in before.items() if after.get(at, old) != old}
        for key, name, support in db.execute("SELECT id, class, support FROM t_regions WHERE id IN (0, 2, 4)"):
            number = int(name.lstrip("<>="))
            related, inside = {
                ">": (x >= x[key], labels >= number),
                "<": (x <= x[key], labels <= number),
            }.get(name[0], (abs(x - x[key]) <= 3, labels == number))
            assert support == (related & inside & is_present).sum()
    assert (np.diff(stored_rows) < 0).any()
    assert model.verify()
