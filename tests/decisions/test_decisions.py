"""predict, decide, explain, evaluate and tune, against their definitions by brute force."""

import zlib
from collections import Counter
from copy import copy
from dataclasses import replace

import pytest
from reference_decisions import decide, leave_one_out, rates
from worlds import RELATIONS, WINDOWS, World, as_dict

from rsdb import Thresholds

pytestmark = pytest.mark.parametrize("relation", RELATIONS)


@pytest.fixture
def seed(request):
    return zlib.crc32(request.node.name.encode())


@pytest.fixture
def world(relation, seed):
    world = World(relation, [*WINDOWS, "all", "all"][seed % 5], seed, size=30, boolean=seed % 7 == 0)
    world.delete(world.some_keys())
    if seed % 3 == 0:
        own = {world.model.summary().fetchall()[0][0]: Thresholds(0.3, 0.1)}
        world.model.configure(class_thresholds=own)
        world.reference.class_thresholds = own
    yield world
    world.db.close()


def strangers(world, count):
    """New rows, some with values that no object has."""
    rows = [row | {"class": None} for row in world.new_rows(count)]
    rows[2] |= dict.fromkeys(["x", "y", "colour", "mu", "nu"])
    rows[0] |= {"x": 7.5, "y": -0.5 if not world.reference.cuts else 1}
    if "colour" not in getattr(world.reference.relation, "order", ()):
        rows[1]["colour"] = "mauve"
    return rows


def test_predict_and_decide(world, path):
    rows, given, version = list(world.rows.values()), strangers(world, 14), world.model.version
    assert as_dict(world.model.predict(given)) == world.reference.regions(rows, of=given)
    for min_neighbors in (0, 4, 1000):
        expected = [(row["id"], *decide(world.reference, rows, row, min_neighbors)[:5]) for row in given]
        assert world.model.decide(given, min_neighbors).fetchall() == expected
    assert world.model.version == version


def test_explain(world):
    rows, reference = list(world.rows.values()), world.reference
    objects = reference.objects(rows)[:2]
    for asked, row in [*((row, row) for row in strangers(world, 3)), *((row["id"], row) for row in objects)]:
        found, expected = world.model.explain(asked, 4), decide(reference, rows, row, 4)
        assert (found.decision, found.probability, found.size, found.reason, found.widened) == expected[:5]
        neighbors = {key: (cls, where, differs) for key, cls, where, differs in found.neighbors.fetchall()}
        assert neighbors.keys() == expected.neighbors.keys()
        for key, (cls, where, differs) in neighbors.items():
            assert (cls, pytest.approx(where), set(differs)) == expected.neighbors[key]
        counts = {cls: (region, support, size) for cls, region, _, support, size, *_ in found.counts.fetchall()}
        assert counts == expected.counts
        assert str(found).startswith("Decided" if found.decision else "Deferred")


@pytest.mark.parametrize("min_neighbors", [0, 4])
def test_evaluate(world, min_neighbors):
    trials = leave_one_out(world.reference, list(world.rows.values()), min_neighbors)
    *classes, overall = world.model.evaluate(min_neighbors).to_arrow_table().to_pylist()
    for row in classes:
        cells = Counter((truth == row["class"], decision and decision == row["class"]) for truth, decision in trials)
        names = ["accepted_right", "deferred", "rejected_wrong", "accepted_wrong", "rejected_right"]
        expected = [cells[True, True], cells[True, None], cells[True, False], cells[False, True], cells[False, False]]
        assert [row[name] for name in names] == expected
    assert (overall["class"], overall["members"]) == (None, len(trials))
    assert (overall["deferral"], overall["error"]) == rates(trials)
    assert overall["baseline_error"] == pytest.approx(1 - max(Counter(t for t, _ in trials).values()) / len(trials))


def test_tune(world, path, seed):
    rows, min_neighbors = list(world.rows.values()), [0, 4][seed % 2]
    table = world.model.tune(min_neighbors=min_neighbors).to_arrow_table().to_pylist()
    (current,) = (row for row in table if row["current"])
    assert (current["deferral"], current["error"]) == rates(leave_one_out(world.reference, rows, min_neighbors))
    radii = {row["radius"] for row in table}
    assert (radii != {None}) == world.model.relation.measures_distance
    for row in (row for row in table if row["alpha"] == 0.85):
        reference = copy(world.reference)
        reference.thresholds, reference.class_thresholds = Thresholds(0.85, 0.15), {}
        if row["radius"] is not None:
            reference.relation = replace(reference.relation, radius=row["radius"])
        assert (row["deferral"], row["error"]) == rates(leave_one_out(reference, rows, min_neighbors))
        radii.remove(row["radius"])
    assert not radii
