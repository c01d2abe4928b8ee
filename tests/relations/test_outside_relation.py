"""A relation that is defined outside the package gets every feature."""

import zlib
from copy import copy
from dataclasses import dataclass

import numpy as np
import pytest
from jobs import python
from reduct_reference import Reducts
from reference import TIE, Reference
from reference_decisions import decide, leave_one_out, rates
from worlds import ATTRIBUTES, WINDOWS, World

from rsdb import Thresholds
from rsdb.kernels.rule import Rule, or_zero
from rsdb.relations import Relation
from rsdb.relations.base import spacing


def steepening(gap, _):
    size = or_zero(abs(gap))
    return size + size * size


@dataclass(frozen=True)
class Steepening(Relation):
    """Equal in every nominal attribute, with a sum of `gap + gap ** 2` within the radius over the numeric ones."""

    radius: float = 1.7

    measures_distance = True

    def rule(self, attributes):
        return Rule(steepening, np.ones(len(attributes)), self.radius * TIE, spacing(attributes))

    def penalty_sql(self, attribute, x, y):
        if attribute.nominal:
            return f"CASE {x} = {y} WHEN true THEN 0 WHEN false THEN 'inf'::DOUBLE END"
        return f"abs({y} - {x}) + ({y} - {x}) * ({y} - {x})"


class SteepeningReference(Reference):
    def related(self, x, y, subset=None):
        gaps = [self._gap(x[name], y[name], name) for name in (self.attributes if subset is None else subset)]
        return sum(gap + gap**2 for gap in gaps) <= self.relation.radius * TIE


@pytest.fixture
def world(request, tmp_path):
    window, seed = getattr(request, "param", "all"), zlib.crc32(request.node.name.encode())
    world = World("tolerance", window, seed, size=40, path=tmp_path / "db.duckdb")
    settings = Steepening(), Thresholds(0.7, 0.3)
    world.model.configure(*settings)
    world.reference = SteepeningReference(list(world.rows.values()), ATTRIBUTES, *settings, WINDOWS[window])
    world.reopen()
    yield world
    world.db.close()


@pytest.mark.parametrize("world", WINDOWS, indirect=True)
def test_regions_follow_writes(world, path):
    for _ in range(5):
        world.random_write()
        world.check()
    assert world.model.verify()


@pytest.mark.parametrize("measure", ["dependency", "entropy"])
def test_reducts(world, path, measure):
    def expected():
        return Reducts(world.reference, list(world.rows.values()), ATTRIBUTES, measure)

    assert world.model.track_reduct(measure) == expected().greedy()
    assert world.model.all_reducts(measure) == expected().every()
    world.insert(world.new_rows(5))
    assert expected().is_reduct(world.model.reduct(measure))


def test_decide(world, path):
    rows, given = list(world.rows.values()), [row | {"class": None} for row in world.new_rows(20)]
    for min_neighbors in (0, 4):
        expected = [(row["id"], *decide(world.reference, rows, row, min_neighbors)[:5]) for row in given]
        assert world.model.decide(given, min_neighbors).fetchall() == expected


def test_tune_tries_other_radii(world, path):
    settings = world.model.tune(min_neighbors=4, thresholds=[]).to_arrow_table().to_pylist()
    assert len({(row["deferral"], row["error"]) for row in settings}) > 2
    for row in settings:
        reference = copy(world.reference)
        reference.relation = Steepening(row["radius"])
        assert (row["deferral"], row["error"]) == rates(leave_one_out(reference, list(world.rows.values()), 4))
    [(radius,)] = world.model.tune(1, apply=True).filter("picked").project("radius").fetchall()
    assert world.model.relation == Steepening(radius)


WITHOUT_THE_CLASS = """
import sys, rsdb
with rsdb.connect(sys.argv[1]) as db:
    print(db.models(), db.model("u").insert([{"id": 2, "x": 1, "class": 1}]).inserted)
    for call in (db.model("t").status, db.model("t").evaluate, lambda: db.execute("DELETE FROM t WHERE id = 1")):
        try:
            call()
        except rsdb.Error as error:
            print(str(error).splitlines()[0])
    db.drop_model("t")
    print(db.models())
"""


def test_a_program_without_the_class_can_use_the_other_models(world):
    world.db.load("u", {"x": [1], "class": [1]})
    world.db.create_model("u", "class")
    world.db.close()
    refusal = 'Model "t" uses the relation "steepening", which this program has not defined.'
    printed, _ = python(WITHOUT_THE_CLASS, world.path).communicate()
    assert printed.splitlines() == ["['t', 'u'] 1", refusal, refusal, refusal, "['u']"]
