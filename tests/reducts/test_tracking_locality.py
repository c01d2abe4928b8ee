"""A tracked reduct follows a small write from the objects near it, whatever has happened to the cache."""

import logging
from contextlib import suppress

import numpy as np
import pytest
from reduct_reference import Reducts
from worlds import World

import rsdb
from rsdb.kernels.dispatch import use_backend
from rsdb.kernels.subsets import SubsetCounter

every_measure = pytest.mark.parametrize("measure", ["dependency", "entropy"])


class Abandon(Exception):
    pass


def small_write(world):
    key, kind = world.random.choice(sorted(world.rows)), world.random.randrange(4)
    if kind == 0:
        world.insert(world.new_rows(2))
    elif kind == 1:
        world.delete([key])
    elif kind == 2:
        world.upsert([world.new_row(key)])
    else:
        world.upsert([{"id": key, "class": world.new_row(key)["class"]}])


def rolled_back(world):
    rows = dict(world.rows)
    with suppress(Abandon), world.db.transaction():
        small_write(world)
        small_write(world)
        raise Abandon
    world.rows = rows


def by_another_session(world):
    own = world.db, world.model
    with rsdb.connect(world.path) as world.db:
        world.model = world.db.model("t")
        small_write(world)
    world.db, world.model = own


@every_measure
@pytest.mark.parametrize(
    ("relation", "backend"),
    [
        *((relation, "numpy") for relation in ("manhattan", "cubic", "mismatches", "bins", "equivalence", "dominance")),
        *((relation, "compiled") for relation in ("euclidean", "equivalence")),
    ],
)
def test_rollbacks_and_other_sessions(relation, backend, measure, tmp_path):
    world = World(relation, seed=len(relation + backend + measure), path=tmp_path / "db")
    with world.db, use_backend(backend):
        reduct = world.model.track_reduct(measure)
        for write in [small_write, small_write, rolled_back, small_write, by_another_session, small_write]:
            write(world)
            expected = Reducts(world.reference, list(world.rows.values()), world.model.attributes, measure=measure)
            reduct = expected.greedy(start=reduct)
            assert world.model.reduct(measure) == reduct
            assert world.model.verify()


def scattered(count, first_id=1, width=14):
    """Rows on a coarse grid, where many pairs differ in just one attribute. The last attribute is noise."""
    draw = np.random.default_rng(first_id)
    values = draw.integers(0, 2, (width, count))
    classes = values[:-1].sum(axis=0) % 2
    return {"id": np.arange(count) + first_id, **{f"a{j}": row for j, row in enumerate(values)}, "class": classes}


@every_measure
@pytest.mark.parametrize("relation", [rsdb.Neighborhood(0.3), rsdb.Tolerance(0.3), rsdb.Equivalence()], ids=str)
def test_a_warm_write_counts_only_near_objects(db, relation, measure, monkeypatch, caplog):
    db.load("t", scattered(3_000))
    model = db.create_model("t", "class", relation=relation)
    assert sorted(model.track_reduct(measure)) == sorted(f"a{j}" for j in range(13))
    model.delete([1])
    count, sides = SubsetCounter.count, []

    def spy(self, family, buckets, targets, sources):
        sides.append(max(len(targets), len(sources)))
        return count(self, family, buckets, targets, sources)

    with monkeypatch.context() as patch, caplog.at_level(logging.DEBUG, "rsdb.sql"):
        patch.setattr(SubsetCounter, "count", spy)
        for key in range(3_001, 3_011):
            model.insert(scattered(1, key))
            model.delete([key - 2_000])
    assert 1 < max(sides) < 200
    assert caplog.messages and not any("WHERE true" in message for message in caplog.messages)
    assert model.verify()


def test_writes_while_nothing_is_tracked_are_not_missed(db):
    db.load("t", scattered(100, width=4))
    db.execute("DELETE FROM t WHERE a0 = 1")
    model = db.create_model("t", "class", relation=rsdb.Equivalence())
    model.track_reduct("entropy")
    model.delete([min(model.lower(0))])
    model.untrack_reduct()
    model.insert(scattered(100, 101, width=4))
    model.track_reduct("entropy")
    for key in range(201, 205):
        model.insert(scattered(1, key, width=4))
        assert model.verify()


def test_the_appended_counts_are_compacted(db):
    db.load("t", scattered(1_500, width=11))
    model = db.create_model("t", "class", relation=rsdb.Neighborhood(0.3))
    model.track_reduct()
    sizes = []
    for first in range(1_501, 3_001, 100):
        model.insert(scattered(100, first, width=11))
        model.delete(range(first - 1_500, first - 1_400))
        sizes.append(db.execute("SELECT count(*) FROM _rsdb.m1_reduct_counts")[0][0])
    assert (np.diff(sizes) < -4_000).any()
    assert model.verify()
