"""Mixed writes to a model of several leaves, with duplicates and many classes, against a whole relation matrix."""

import numpy as np
import pytest

from rsdb import Dominance, Neighborhood

WIDTH, CLASSES = 5, 11  # Enough for the Euclidean screen, and for sparse tallies.
RELATIONS = {
    "euclidean": (Neighborhood(2), lambda gaps: (gaps**2).sum(axis=2) <= 4),
    "dominance": (Dominance(), lambda gaps: (gaps >= 0).all(axis=2)),
}
MERGE = """MERGE INTO t USING next ON t.id = next.id
WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT WHEN NOT MATCHED BY SOURCE THEN DELETE"""


def states():
    """Rows of key, class (0 for none) and attributes. Each write inserts, deletes and relabels; the last, the most."""
    random = np.random.default_rng(0)
    points = random.integers(0, 4, (400, WIDTH))[random.integers(0, 400, 600)]
    rows = np.column_stack([np.arange(600), random.integers(0, CLASSES + 1, 600), points])
    for first, stop in [(0, 250), (10, 300), (260, 400)]:
        relabelled = random.random(600) < 0.1
        rows[relabelled, 1] = random.integers(0, CLASSES + 1, relabelled.sum())
        yield rows[first:stop].copy()


def load(db, table, rows):
    columns = {f"a{number}": column for number, column in enumerate(rows[:, 2:].T)}
    db.load(table, {"id": rows[:, 0], "class": [cls or None for cls in rows[:, 1].tolist()], **columns})


def expected_counts(rows, related, is_ordered):
    keys, classes = rows[:, 0].tolist(), rows[:, 1]
    present, labelled = np.unique(classes[classes > 0]), classes > 0
    targets = [(str(cls), related, classes == cls) for cls in present]
    if is_ordered:
        targets = [(f">={cls}", related, classes >= cls) for cls in present[1:]]
        targets += [(f"<={cls}", related.T, labelled & (classes <= cls)) for cls in present[:-1]]
    return {
        (key, name, support, size)
        for name, cone, inside in targets
        for key, support, size in zip(keys, cone[:, inside].sum(axis=1), cone[:, labelled].sum(axis=1), strict=True)
    }


@pytest.mark.parametrize("path", ["kernel"], indirect=True)
@pytest.mark.parametrize("spare", [-1, 0])
@pytest.mark.parametrize("name", RELATIONS)
def test_mixed_writes_at_the_limit_of_stored_pairs(db, path, name, spare):
    relation, holds = RELATIONS[name]
    steps = [(rows, holds(rows[None, :, 2:] - rows[:, None, 2:])) for rows in states()]
    most = int(steps[1][1].sum()) + spare
    load(db, "t", steps[0][0])
    model = db.create_model("t", decision="class", relation=relation, scale="none", max_stored_pairs=most)
    for (rows, related), is_stored in zip(steps, [True, spare == 0, True], strict=True):
        load(db, "next", rows)
        db.execute(MERGE)
        db.execute("DROP TABLE next")
        counts = db.execute("SELECT id, class, support, size FROM t_regions")
        assert set(counts) == expected_counts(rows, related, name == "dominance")
        assert np.array_equal(db.execute("FROM t_neighbors ORDER BY ALL"), rows[np.argwhere(related), 0])
        assert bool(db.execute("FROM _rsdb.m1_memberships LIMIT 1")) == is_stored
        assert model.verify()
