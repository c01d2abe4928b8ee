"""Reducts against brute force, on every relation."""

import zlib
from contextlib import suppress

import pytest
from reduct_reference import Reducts
from worlds import RELATIONS, WINDOWS, World

from rsdb import Thresholds
from rsdb.kernels.subsets import SubsetCounter

every_relation = pytest.mark.parametrize("relation", RELATIONS)
every_measure = pytest.mark.parametrize("measure", ["dependency", "entropy"])


@pytest.fixture
def seed(request):
    return zlib.crc32(request.node.name.encode())


class Abandon(Exception):
    pass


def brute(world, **goal):
    return Reducts(world.reference, list(world.rows.values()), world.model.attributes, **goal)


def shown(world):
    rows = world.db.execute("FROM t_reduct")
    assert [rank for _, rank in rows] == list(range(1, len(rows) + 1))
    return [attribute for attribute, _ in rows]


def check_from_scratch(world, **goal):
    model, expected = world.model, brute(world, **goal)
    reduct, core, objects = expected.greedy(), expected.core(), len(expected.rows)
    assert model.reduct(**goal) == reduct
    assert model.all_reducts(**goal) == expected.every()
    assert model.core(goal["measure"], goal.get("loss", 0)) == core
    assert model.explain_reduct(**goal).fetchall() == [
        (
            len(head),
            head[-1],
            expected.lost(head[:-1]) - expected.lost(head),
            expected.lost(head),
            len(expected.certain(head)) / objects,
            len(expected.conflicts(head)) / objects**2,
            head[-1] in core,
            expected.suffices(head),
        )
        for head in (reduct[:length] for length in range(1, len(reduct) + 1))
    ]


def check_tracking(world, steps, **goal):
    reduct = world.model.track_reduct(**goal)
    assert reduct == brute(world, **goal).greedy()
    for step in range(steps):
        if step % 5 == 4:
            rows = dict(world.rows)
            with suppress(Abandon), world.db.transaction():
                world.random_write()
                raise Abandon
            world.rows = rows
        else:
            world.random_write()
        reduct = brute(world, **goal).greedy(start=reduct)  # The old one, if that is still a reduct.
        assert shown(world) == reduct
    assert world.model.reduct(**goal) == reduct
    assert world.model.verify()


@every_relation
@every_measure
def test_from_scratch(relation, measure, seed):
    world = World(relation, seed=seed, size=18)
    check_from_scratch(world, measure=measure)
    check_from_scratch(world, measure=measure, loss=0.25, include=["flag"][: seed % 2])


@every_relation
@every_measure
def test_tracked_after_every_step(relation, measure, seed):
    world = World(relation, list(WINDOWS)[seed % 3], seed, boolean=seed % 7 == 0)
    check_tracking(world, 7, measure=measure, loss=[0, 0, 0.2][seed // 3 % 3], include=["y"][: seed % 5 == 0])


@pytest.mark.parametrize(
    ("relation", "own"),
    [
        ("equivalence", {1: Thresholds(0.5, 0), 2: Thresholds(1, 0, "defer")}),
        ("tolerance", {2: Thresholds(0.4, 0.1)}),
        ("dominance", {">=10": Thresholds(0.3, 0), ">=2": Thresholds(0.8, 0), "<=1": Thresholds(0.4, 0)}),
        ("opposite", {">=2": Thresholds(0.95, 0), "<=2": Thresholds(0.9, 0.1, "defer")}),
    ],
)
def test_class_thresholds(relation, own, seed):
    world = World(relation, seed=seed, size=18, class_thresholds=own)
    world.reference.class_thresholds = {str(cls): thresholds for cls, thresholds in own.items()}
    check_from_scratch(world, measure="dependency")
    check_tracking(world, 6, measure="dependency")


@pytest.mark.parametrize(
    ("relation", "measure"),
    [("euclidean", "entropy"), ("mismatches", "dependency"), ("equivalence", "dependency"), ("credibility", "entropy")],
)
def test_a_change_that_needs_no_repair_looks_only_at_its_own_pairs(relation, measure, seed, monkeypatch):
    world = World(relation, seed=seed, size=40)
    reduct, count, sides = world.model.track_reduct(measure), SubsetCounter.count, []

    def spy(self, family, buckets, targets, sources):
        sides.append(min(len(targets), len(sources)))
        return count(self, family, buckets, targets, sources)

    monkeypatch.setattr(SubsetCounter, "count", spy)
    quiet = 0
    for row in world.new_rows(5):
        sides.clear()
        world.insert([row | {"class": 2}])
        if shown(world) == reduct:
            quiet += 1
            assert set(sides) == {1}
        reduct = shown(world)
    assert quiet


@pytest.mark.parametrize("relation", ["euclidean", "bins", "credibility"])
def test_rebuilding_and_configuring_start_from_the_old_reduct(relation, seed):
    world = World(relation, seed=seed)
    check_tracking(world, 4)
    reduct = shown(world)
    world.model.rebuild()
    assert shown(world) == reduct
    for thresholds in (Thresholds(), Thresholds(0.5, 0.2)):
        world.reference.thresholds = thresholds
        world.model.configure(thresholds=thresholds)
        reduct = brute(world).greedy(start=reduct)
        assert shown(world) == reduct
        assert world.model.verify()
    world.reference.relation, world.reference.attributes = RELATIONS["opposite"][0], ["x", "y", "colour", "flag", "q"]
    world.reference.ordered = True
    world.model.configure(relation=world.reference.relation)
    assert shown(world) == brute(world).greedy(start=[name for name in reduct if name in world.model.attributes])
    assert world.model.verify()
