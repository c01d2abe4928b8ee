"""Deciding as users meet it: odd rows, costs, picks, read-only files, the commands, and the public sets."""

import math
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from commands import loan_lines, make_loans, run, table
from published import bundled
from reference import Reference
from reference_decisions import decide

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance

THRESHOLDS = Thresholds(0.8, 0.2)
APPLICANT = {"income": 90_000, "amount": 5_000, "credit_score": 790, "years_employed": 9, "housing": "own"}
APPLICANT |= {"purpose": "car"}


@pytest.fixture
def loans(db):
    db.load("loans", rsdb.datasets.loans(600))
    return db.create_model("loans", "defaulted", thresholds=THRESHOLDS)


def model_of(db, columns, **options):
    db.load("t", columns)
    return db.create_model("t", "class", **options)


def test_rows_without_a_key_are_numbered_and_none_give_none(loans):
    assert [row[:2] for row in loans.decide([APPLICANT, APPLICANT]).fetchall()] == [(1, "false"), (2, "false")]
    assert loans.predict([]).fetchall() == loans.decide([]).fetchall() == []
    assert loans.predict([APPLICANT]).columns == loans.regions().columns
    assert list(map(str, loans.decide([]).types[1:])) == ["VARCHAR", "DOUBLE", "BIGINT", "VARCHAR", "BOOLEAN"]


def test_an_unseen_category_is_deferred_for_as_long_as_no_labelled_object_has_it(loans):
    row, deferral = APPLICANT | {"housing": "boat"}, [(1, None, None, 0, "no_evidence", False)]
    assert loans.decide([row]).fetchall() == deferral
    assert 'no labelled object has this row\'s "housing"' in str(loans.explain(row))
    assert loans.decide([APPLICANT | {"housing": "car"}]).fetchall() == deferral  # A value of another column.
    loans.insert([row | {"id": 601}])
    assert loans.decide([row]).fetchall() == deferral
    loans.upsert([{"id": 601, "defaulted": False}])
    assert loans.decide([row]).project("decision, widened").fetchall() == [("false", True)]
    loans.delete(601)
    assert loans.decide([row]).fetchall() == deferral


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.decide([{"income": 1}]), 'Absent: "amount"'),
        (lambda m: m.decide([APPLICANT | {"amount": "much"}]), '"much".*"amount"'),
        (lambda m: m.predict([APPLICANT, APPLICANT | {"amount": math.inf}]), 'row 2 .*"amount".* is infinite'),
        (lambda m: m.decide([APPLICANT | {"id": 1.5}]), '1.5.*"id"'),
        (lambda m: m.decide([APPLICANT], -1), "min_neighbors is -1"),
        (lambda m: m.explain(9999), "no object with id 9999"),
        (lambda m: m.explain("applicant.csv"), "(?s)is no key of model.*Path"),
        (lambda m: m.explain([APPLICANT] * 2), "one row, and was given 2"),
        (lambda m: m.tune(5), "max_error is 5"),
        (lambda m: m.tune(confidence=0.9), "confidence has no bound"),
        (lambda m: m.tune(0.1, confidence=1), "confidence is 1"),
        (lambda m: m.tune(apply=True), "Give max_error"),
        (lambda m: m.tune(0, True, thresholds=[], radii=[]), "errs at most 0: the least is 0.0"),
        (lambda m: m.tune(radii=np.arange(200) / 100), "the most is 1,000"),
        (lambda m: m.tune(radii=0.1), "radii is 0.1"),
        (lambda m: m.tune(thresholds=[0.8]), "Give rsdb.Thresholds"),
    ],
)
def test_a_refusal_leaves_the_transaction_usable(db, loans, call, message):
    with db.transaction():
        loans.delete(1)
        with pytest.raises(rsdb.Error, match=message):
            call(loans)
    assert (db.execute("SELECT count(*) FROM loans"), loans.version) == ([(599,)], 2)


@pytest.mark.parametrize("relation", [Neighborhood(), Tolerance(), Equivalence(), Dominance()])
def test_a_model_without_labels_has_no_evidence(db, relation):
    model = model_of(db, {"x": [1, 2], "class": [1, 2]}, relation=relation)
    for statement in ("UPDATE t SET class = NULL", "DELETE FROM t"):
        db.execute(statement)
        assert model.decide({"x": [1]}).fetchall() == [(1, None, None, 0, "no_evidence", False)]
        assert model.predict({"x": [1]}).fetchall() == []
        assert str(model.explain({"x": 1})) == "Deferred (no_evidence): no labelled object is related to this row."
        with pytest.raises(rsdb.Error, match="no labelled object"):
            model.evaluate()


@pytest.mark.parametrize("stored", [5, 2**53 - 1, 2**60])
def test_long_numbers_compare_exactly_and_change_nothing(db, stored):
    model = model_of(db, {"x": [0, stored], "class": [1, 2]}, relation=Equivalence())
    rows = {"x": [stored, stored + 1, stored + 2, 2**62]}
    assert [row[1] for row in model.decide(rows).fetchall()] == ["2", None, None, None]
    assert model.version == 1
    model.configure(Dominance())
    above = model.predict({"x": [stored, stored + 1]}).filter("class = '>=2'")
    assert above.project("size").fetchall() == [(1,), (0,)]
    assert model.explain({"x": stored + 1}).neighbors.project("side, differs").fetchall() == [("below", ["x"])] * 2


def test_keys_and_values_keep_their_types(db):
    db.execute("CREATE TABLE t (day DATE PRIMARY KEY, due DATE, sum DECIMAL(6, 2), rate FLOAT, zone INT, class INT)")
    db.execute("INSERT INTO t VALUES ('2024-01-01', '2024-03-01', 1.10, 0.1, 7, 1)")
    model = db.create_model("t", "class", relation=Equivalence(), nominal=["zone"])
    row = {"day": "2025-05-05", "due": date(2024, 3, 1), "sum": Decimal("1.1"), "rate": 0.1, "zone": 7}
    found = model.decide([row, row | {"sum": 1.101}, row | {"rate": 0.1000000001}]).fetchall()
    assert [each[:2] for each in found] == [(date(2025, 5, 5), cls) for cls in ("1", None, None)]
    assert model.explain(date(2024, 1, 1)).decision == "1"
    with pytest.raises(rsdb.Error, match=r'7\.5.*"zone"'):
        model.decide([row | {"zone": 7.5}])


def test_a_value_outside_its_order_is_refused(db):
    model = model_of(db, {"x": ["low", "high"], "class": [1, 2]}, relation=Dominance(order={"x": ["low", "high"]}))
    with pytest.raises(rsdb.Error, match=r"'huge' is not in the column's order"):
        model.decide({"x": ["huge"]})


@pytest.mark.parametrize("relation", [Neighborhood(0.08), Neighborhood(0.05, math.inf, "value"), Tolerance(0.08)])
def test_a_row_alone_is_decided_as_in_a_batch(loans, relation):
    """Alone, it is first tried on the objects in a box around it."""
    loans.configure(relation)
    rows = rsdb.datasets.loans(25, seed=1)
    assert [loans.decide(rows.slice(row, 1), 3).fetchall()[0] for row in range(25)] == loans.decide(rows, 3).fetchall()


def test_crowded_neighbourhoods_and_sparse_ones_in_one_model(db):
    """Where objects have hundreds of neighbours, counting and widening are separate passes."""
    rows = [{"id": key, "x": (key / 700) ** 6, "class": key % 7 < 5} for key in range(700)]
    model = model_of(db, rows, relation=Neighborhood(0.02), thresholds=Thresholds(0.7, 0.3))
    reference, given = Reference(rows, ["x"], model.relation, model.thresholds), rows[::35]
    expected = [(row["id"], *decide(reference, rows, row, 30)[:5]) for row in given]
    assert model.decide(given, 30).fetchall() == expected
    assert {row[-1] for row in expected} == {True, False}


def test_details_give_the_likeliest_class_and_the_supports(db):
    model = model_of(db, {"x": [0, 0, 0, 1], "class": [*"abbc"]}, relation=Equivalence())
    found = model.decide({"x": [0, 5, 1]}, details=True).project("decision, likeliest, supports").fetchall()
    assert found == [(None, "b", {"a": 1, "b": 2}), (None, None, {}), ("c", "c", {"c": 1})]


def test_a_thousand_classes(db):
    model = model_of(db, {"x": np.repeat(np.arange(1000), 3), "class": np.repeat(np.arange(1000), 3)})
    model.configure(Neighborhood(0))
    assert model.decide({"x": [0, 999, 500.4, 500.5]}, 3).project("decision, size").fetchall() == [
        ("0", 3),
        ("999", 3),
        ("500", 3),
        (None, 6),
    ]
    assert model.evaluate(2).project("members, deferral, error").fetchall() == [(3, 0, 0)] * 1000 + [(3000, 0, 0)]


def test_costs_and_intervals(db):
    """Left out, each of the 8 a's at x=0 is accepted, as is the b there; the three at x=1 are deferred."""
    rows = {"x": [0] * 9 + [1] * 3, "class": [*"aaaaaaaab", *"abc"]}
    costs = Thresholds.from_costs(accept=(0, 10), defer=(2, 2), reject=(6, 0))
    model = model_of(db, rows, relation=Equivalence(), class_thresholds={"a": costs})
    a, b, _, overall = model.evaluate().to_arrow_table().to_pylist()
    assert (a["cost"], a["baseline_cost"], b["cost"]) == (pytest.approx(16 / 12), 30 / 12, None)
    assert (overall["cost"], overall["error"], overall["baseline_error"]) == (a["cost"], 1 / 9, 0.25)
    for end in (overall["error_low"], overall["error_high"]):  # Where the score test is just significant.
        assert abs(1 / 9 - end) / math.sqrt(end * (1 - end) / 9) == pytest.approx(1.96, abs=1e-3)
    assert (a["error_low"], b["error_high"]) == (0, 1)


def test_the_pick_is_what_the_model_then_does(loans):
    loans.configure(class_thresholds={True: Thresholds(1, 0)})
    settings = loans.tune(0.08, apply=True).to_arrow_table().to_pylist()
    (picked,) = (row for row in settings if row["picked"])
    assert picked["deferral"] == min(row["deferral"] for row in settings if row["error"] <= 0.08)
    assert (loans.relation.radius, loans.thresholds.alpha) == (picked["radius"], picked["alpha"])
    assert loans.evaluate().project("deferral, error").fetchall()[-1] == (picked["deferral"], picked["error"])
    version = loans.version
    assert loans.tune(0.08, apply=True).filter("picked").project("current").fetchall() == [(True,)]
    assert loans.version == version


def test_a_sample_is_tried_against_all_objects(db):
    model = model_of(db, {"x": np.arange(400) // 2, "class": np.arange(400) // 2 % 2}, relation=Equivalence())
    assert model.tune(sample=5).project("deferral, error").distinct().fetchall() == [(0, 0)]
    few, everyone = (model.tune(sample=n).project("error_high").fetchall()[0] for n in (5, None))
    assert few > everyone


def test_the_commands_on_a_file_that_others_are_reading(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_loans()
    with rsdb.connect("db", read_only=True) as db:
        model = db.model("loans")
        assert table("predict db loans loans.csv") == model.regions().fetchall()
        assert table("decide db loans loans.csv --min-neighbors 3") == model.decide("loans.csv", 3).fetchall()
        assert table("evaluate db loans") == model.evaluate().fetchall()
        assert table("tune db loans --radii 0.1,0.2 --max-error 0.2") == model.tune(0.2, radii=[0.1, 0.2]).fetchall()
        assert table("tune db loans --thresholds ''") == model.tune(thresholds=[]).fetchall()
        bold = model.tune(0.5, radii=[], thresholds=[rsdb.Thresholds(0.6, 0.4)]).fetchall()
        assert table("tune db loans --radii '' --thresholds .6,.4 --max-error 1/2") == bold
        assert table("explain db loans 7") == model.explain(7).neighbors.fetchall()
        assert run("explain db loans 7").out == f"{model.explain(7)}\n"
        assert "labelled" in run("explain db loans --row -", loan_lines(900)).out
        assert "cost" not in run("evaluate db loans").out
        with pytest.raises(rsdb.Error, match="read-only"):
            model.tune(0.2, apply=True)
    run("explain db loans", status=2)
    run("tune db loans --apply", status=2)
    assert "Applied" in run("tune db loans --max-error 0.2 --apply").err
    assert "has it already" in run("tune db loans --max-error 0.2").err
    assert "in each class with confidence" in run("tune db loans --max-class-error .01 --confidence .9", status=1).err
    run("configure db loans --accept 0,20 --defer 5,5 --reject 100,0")
    assert "alpha 0.75, beta 0.05, min_neighbors" in run("tune db loans --apply").err


def public_model(db, request, name, **options):
    rows = bundled(name) if name == "wdbc" else request.getfixturevalue("data") / "tables" / f"{name}.csv"
    db.load("everything", rows)
    db.execute("CREATE TABLE t AS FROM everything")
    return db.create_model("t", "class", numeric=["A11", "A14"] if name == "crx" else None, **options)


@pytest.mark.parametrize(
    ("name", "most_deferred", "most_error"),
    [("crx", 1 / 3, 0.1), ("wdbc", 1 / 3, 0.025), ("hepatitis", 0.36, 0.085), ("dermatology", 1 / 3, 0.015)],
)
def test_held_out_rows_of_public_sets(db, request, name, most_deferred, most_error):
    model, outcomes = public_model(db, request, name, thresholds=THRESHOLDS), []
    for fold in range(5):
        db.execute(f"CREATE OR REPLACE TABLE t AS FROM everything WHERE id % 5 <> {fold}")
        model.rebuild(rescale=True)
        held_out = db.sql(f"FROM everything WHERE id % 5 = {fold}").to_arrow_table()
        decisions = [row[1] for row in model.decide(held_out).fetchall()]
        outcomes += [d and d != str(truth) for d, truth in zip(decisions, held_out["class"].to_pylist(), strict=True)]
    deferred = outcomes.count(None)
    assert deferred / len(outcomes) <= most_deferred
    assert outcomes.count(True) / (len(outcomes) - deferred) <= most_error


@pytest.mark.parametrize("name", ["wdbc", "dermatology", "spambase"])
def test_the_picked_radius_gives_about_ten_neighbours(db, request, name):
    public_model(db, request, name)
    assert 7 <= db.execute("SELECT median(size) - 1 FROM t_regions")[0][0] <= 15
