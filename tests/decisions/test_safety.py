"""The positive class, `min_neighbors`, and the rows for which there is no evidence."""

import math

import numpy as np
import pytest
from reduct_reference import Reducts
from reference import Reference
from reference_decisions import decide
from worlds import World, as_dict

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance

COSTS = Thresholds.from_costs(accept=(0, 20), defer=(5, 5), reject=(500, 0))  # Alpha 0.75 and beta 0.01.


def blocks(yes=True, no=False):
    """Eleven blocks of ten objects. Block x has x of the class `yes`."""
    return [{"id": 10 * x + i, "x": x, "class": yes if i < x else no} for x in range(11) for i in range(10)]


def model_of(db, rows, **options):
    db.load("t", rows)
    return db.create_model("t", "class", **options)


def decisions(model, rows, *arguments):
    return [decision for (decision,) in model.decide(rows, *arguments).project("decision").fetchall()]


@pytest.mark.parametrize("ties", ["decide", "defer", "accept"])
def test_the_other_class_gets_the_regions_exchanged(db, ties):
    rows = blocks()
    model = model_of(db, rows, relation=Equivalence())
    for alpha, beta in [(0.7, 0.1), (0.4, 0.4), (0.3, 0.2), (1, 0), (1, 1), (0.6, 0), (1, 0.5)]:
        model.configure(thresholds=Thresholds(alpha, beta, ties))
        reference = Reference(rows, ["x"], Equivalence(), model.thresholds)
        assert as_dict(model.regions()) == reference.regions(rows)
        assert decisions(model, rows[::10]) == [decide(reference, rows, row, 10).decision for row in rows[::10]]


def test_decide_accepts_at_alpha_and_rejects_at_beta(db):
    model = model_of(db, blocks("bad", "good"), relation=Equivalence(), thresholds=Thresholds(0.7, 0.1), positive="bad")
    every_block = {"x": range(11)}
    assert decisions(model, every_block) == ["good"] * 2 + [None] * 5 + ["bad"] * 4
    model.configure(positive="good")
    assert decisions(model, every_block) == ["good"] * 4 + [None] * 5 + ["bad"] * 2
    model.configure(class_thresholds={"bad": Thresholds(0.6, 0)})
    assert decisions(model, every_block) == ["good"] * 4 + [None] * 2 + ["bad"] * 5
    model.configure(class_thresholds={}, positive="")
    assert decisions(model, every_block) == ["good"] * 4 + [None] * 3 + ["bad"] * 4
    assert model.verify()


def test_classes_that_arrive_later_get_the_mirrored_thresholds(db):
    db.execute("CREATE TABLE t (id INTEGER, x INTEGER, class DOUBLE)")
    with pytest.raises(rsdb.Error, match="positive="):
        db.create_model("t", "class", relation=Equivalence(), thresholds=COSTS)
    model = db.create_model("t", "class", relation=Equivalence(), thresholds=COSTS, positive=1)
    rows = [*blocks(1.0, 0.0), {"id": 200, "x": 20, "class": 2.0}, {"id": 201, "x": 0, "class": 2.0}]
    reference = Reference(rows, ["x"], Equivalence(), COSTS, positive="1.0")
    for start, end in [(0, 10), (10, 110), (110, 112)]:
        model.insert(rows[start:end])
        assert as_dict(model.regions()) == reference.regions(rows[:end])
    assert '"0.0", "2.0" all get the thresholds of its opposite' in str(model.status())


@pytest.mark.parametrize("seed", range(4))
def test_reducts_use_the_mirrored_thresholds(seed):
    """Alpha is 1, but the class `false` is accepted at 0.6, so one conflict does not make its members uncertain."""
    world = World("tolerance", seed=seed, size=40, boolean=True)
    world.reference.thresholds = Thresholds(1, 0.4)
    world.model.configure(thresholds=world.reference.thresholds)
    expected = Reducts(world.reference, list(world.rows.values()), world.model.attributes)
    assert world.model.all_reducts() == expected.every()
    world.db.close()


def test_lopsided_costs_need_a_positive_class(db):
    db.load("t", blocks("bad", "good"))
    for options, message in [
        ({"thresholds": COSTS}, 'one of "bad", "good" in positive='),
        ({"thresholds": COSTS, "class_thresholds": {"bad": COSTS}}, "positive="),
        ({"positive": "Bad"}, 'no class "Bad"'),
        ({"min_neighbors": 2.5}, "min_neighbors is 2.5"),
    ]:
        with pytest.raises(rsdb.Error, match=message):
            db.create_model("t", "class", **options)
    ordered = Dominance(order={"class": ["bad", "good"]})
    model = db.create_model("t", "class", relation=ordered, thresholds=COSTS)
    with pytest.raises(rsdb.Error, match="positive="):
        model.configure(Equivalence())
    model.configure(Equivalence(), Thresholds.from_costs((0, 4), (1, 1), (4, 0)))
    with pytest.raises(rsdb.Error, match="positive="):
        model.configure(thresholds=COSTS)
    model.insert([{"id": 500, "x": 1, "class": "ugly"}])
    with pytest.raises(rsdb.Error, match="a positive class is for two"):
        model.configure(positive="bad")
    model.configure(thresholds=COSTS)
    model.delete(500)
    assert "--positive" in str(model.status())


def test_the_positive_class_survives_a_cast(db):
    model = model_of(db, blocks(), relation=Equivalence(), thresholds=COSTS)
    before = model.lower(True), model.lower(False)
    db.execute("ALTER TABLE t ALTER class TYPE INTEGER")
    assert (model.lower(1), model.lower(0)) == before
    db.execute("ALTER TABLE t ALTER class TYPE BOOLEAN")
    assert (model.lower(True), model.lower(False)) == before


def test_min_neighbors_follows_the_thresholds_until_it_is_given(db):
    model = model_of(db, {"x": np.arange(700.0), "class": np.arange(700) % 3 == 0})
    for settings, expected in [
        ({}, 10),
        ({"thresholds": Thresholds(0.9, 0.3)}, 20),
        ({"thresholds": Thresholds(1, 0.03)}, 67),
        ({"thresholds": COSTS}, 140),
        ({"class_thresholds": {False: Thresholds(0.95, 0)}}, 40),
        ({"min_neighbors": 0}, 0),
        ({"relation": Tolerance(), "class_thresholds": {}}, 0),
        ({"relation": Neighborhood(0), "min_neighbors": "auto"}, 140),
    ]:
        model.configure(**settings)
        assert model.min_neighbors == expected
    assert model.decide({"x": [0]}).project("size").fetchall() == [(140,)]
    assert (model.explain(1).size, model.explain(1, 3).size) == (140, 3)
    assert model.evaluate().fetchall() == model.evaluate(140).fetchall() != model.evaluate(1).fetchall()


def test_too_few_objects_are_no_evidence(db):
    model = model_of(db, {"x": np.arange(10.0), "class": [True] * 10})
    assert decisions(model, {"x": [1]}) == ["true"]
    assert model.evaluate().project("deferral").fetchall()[-1] == (1,)  # Each is left with nine others.
    model.delete(10)
    assert (decisions(model, {"x": [1]}), decisions(model, {"x": [1]}, 0)) == ([None], ["true"])
    assert model.explain(1).cause == "the model has 9 labelled objects, and min_neighbors is 10"


@pytest.mark.parametrize("relation", [Neighborhood(), Tolerance(), Dominance()])
def test_a_mostly_empty_row_is_no_evidence_unless_such_rows_were_common(db, relation):
    def lacking(count):
        return {name: None if number < count else 1.0 for number, name in enumerate("abcd")} | {"class": 1}

    def reasons(*arguments):
        return [reason for (reason,) in model.decide(asked, *arguments).project("reason").fetchall()]

    asked = [lacking(2), lacking(3), lacking(4)]
    model = model_of(db, [lacking(0)] * 100 + [lacking(3)], relation=relation)
    assert (reasons(), reasons(0)) == (["decided", "no_evidence", "no_evidence"], ["decided"] * 3)
    assert model.explain(asked[1]).headline == "Deferred (no_evidence): this row lacks 3 of the 4 attributes."
    model.delete(1)  # Now 1% of the rows lack three.
    model.rebuild()
    assert reasons() == ["decided", "no_evidence", "no_evidence"]
    model.rebuild(rescale=True)
    assert reasons() == ["decided", "decided", "no_evidence"]


@pytest.mark.parametrize(("empty", "reason"), [([0, 1, 2], "decided"), ([199], "no_evidence")])
def test_how_common_empty_rows_are_is_fitted_on_the_table_and_not_on_its_window(db, empty, reason):
    values = [None if row in empty else 1.0 for row in range(200)]
    rows = {"a": values, "b": values, "c": [None if value is None else "x" for value in values], "class": [1] * 200}
    model = model_of(db, rows, window=rsdb.Window(rows=50))
    for _ in range(2):
        assert model.decide([{"a": 1.0, "b": None, "c": None}]).project("reason").fetchall() == [(reason,)]
        model.rebuild(rescale=True)


@pytest.mark.parametrize("scale", ["minmax", "none"])
def test_a_row_far_out_of_range_is_not_widened(db, scale):
    rows = {"x": np.linspace(0.1, 0.9, 30), "constant": [5] * 30, "class": [True] * 30}
    model = model_of(db, rows, scale=scale, relation=Neighborhood(0.01, math.inf))
    asked = {"x": [-0.71, -0.7, 1.7, 1.71, 0.5], "constant": [5, 5, 5, 5, 5_000]}
    assert decisions(model, asked) == [None, "true", "true", None, "true"]
    assert '"x" is far outside' in model.explain({"x": 900, "constant": 5}).headline
    model.insert({"x": [1.71] * 10, "constant": [5] * 10, "class": [False] * 10})
    assert decisions(model, asked)[3] == "false"  # It has enough neighbours of its own now.
