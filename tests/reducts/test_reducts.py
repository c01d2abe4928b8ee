"""Reducts as users meet them: known answers, odd tables, refusals, the view and the commands."""

import itertools
import subprocess
import sys

import duckdb
import numpy as np
import pytest
from commands import ENVIRONMENT, run, table
from jobs import state_of
from published import GOLF, HIRING
from worlds import World

import rsdb
from rsdb.reducts import enumeration
from rsdb.reducts.goal import Goal
from rsdb.reducts.problem import Problem

RELATIONS = [rsdb.Neighborhood(0.1), rsdb.Tolerance(0.1), rsdb.Equivalence()]
XOR = {"constant": [7, 7, 7, 7], "a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "class": [0, 1, 1, 0]}
GAPS = np.full(4, np.nan)


def model_of(db, rows, relation=RELATIONS[-1], **options):
    db.load("t", rows)
    return db.create_model("t", decision="class", relation=relation, **options)


def doubled(pairs):
    """A table whose reducts take one of the two copies of each attribute."""
    rows = np.vstack([np.eye(pairs, dtype=int), np.zeros(pairs, int)])
    return {f"{copy}{i}": rows[:, i] for i in range(pairs) for copy in "ab"} | {"class": rows.sum(axis=1)}


@pytest.mark.parametrize(
    ("rows", "reducts", "core"),
    [
        (GOLF, [["Outlook", "Temperature", "Wind"], ["Outlook", "Humidity", "Wind"]], ["Outlook", "Wind"]),
        (HIRING, [["Diploma", "Experience"], ["Experience", "Reference"]], ["Experience"]),
    ],
    ids=["golf", "hiring"],
)
def test_published_reducts(db, rows, reducts, core):
    model = model_of(db, rows)
    for measure in ("dependency", "entropy"):
        assert model.all_reducts(measure) == reducts
        assert set(model.reduct(measure)) in map(set, reducts)
        assert model.core(measure) == core


@pytest.mark.parametrize(
    ("rows", "reducts", "core"),
    [
        pytest.param(XOR | {"class": [1, 1, 1, 1]}, [[]], [], id="one class"),
        pytest.param(XOR | {"class": GAPS}, [[]], [], id="no labelled row"),
        pytest.param(XOR | {"class": [0, 0, 1, 1]}, [["a"]], ["a"], id="no conflicts"),
        pytest.param({"a": [1, 1], "class": [0, 1]}, [[]], [], id="only conflicts"),
        pytest.param(XOR, [["a", "b"]], ["a", "b"], id="xor"),
        pytest.param(XOR | {"twin": XOR["a"]}, [["a", "b"], ["b", "twin"]], ["b"], id="identical columns"),
        pytest.param({"void": GAPS} | XOR, [["a", "b"]], ["a", "b"], id="all missing"),
    ],
)
def test_odd_tables(db, rows, reducts, core):
    model = model_of(db, rows)
    for relation, measure in zip(RELATIONS, ("dependency", "entropy", "dependency"), strict=True):
        model.configure(relation=relation)
        assert (model.all_reducts(measure), model.core(measure)) == (reducts, core)
        assert model.track_reduct(measure) == reducts[0]
        assert [row[1] for row in model.explain_reduct(measure).fetchall()] == reducts[0]
    assert model.verify()


def test_28_rows_by_1000_columns(db):
    values, classes = np.random.default_rng(1).integers(0, 3, (1000, 28)), np.arange(28) % 2
    model = model_of(db, {str(number): column for number, column in enumerate(values)} | {"class": classes})

    def suffices(names):
        rows = values[list(map(int, names))].T
        return not ((rows[:, None] == rows).all(axis=2) & (classes[:, None] != classes)).any()

    reduct = model.reduct()
    assert suffices(reduct)
    assert not any(map(suffices, itertools.combinations(reduct, len(reduct) - 1)))
    assert model.core() == []
    with pytest.raises(rsdb.Error, match="more reducts than the limit of 5"):
        model.all_reducts(limit=5)


def test_a_tracked_reduct_grows_and_shrinks_and_survives_an_empty_table(db):
    model = model_of(db, XOR)
    assert model.track_reduct() == ["a", "b"]
    db.execute("DELETE FROM t WHERE a = 1")
    assert db.execute("FROM t_reduct") == [("b", 1)]
    db.execute("TRUNCATE t")
    assert db.execute("FROM t_reduct") == []
    model.insert({"constant": [7, 8], "a": [0, 1], "b": [0, 0], "class": [0, 1]})
    model.delete([-1])
    assert model.reduct() == ["constant"]
    model.insert({"constant": [8], "a": [1], "b": [1], "class": [0]})
    assert model.reduct() == ["constant", "b"]
    assert model.verify()


def test_reduct_gives_the_tracked_one_only_where_the_settings_match(db):
    model = model_of(db, {"a": [0, 0], "b": [0, 1], "class": [0, 1]})
    model.track_reduct()
    db.execute("UPDATE t SET a = b")
    assert (model.reduct(), model.track_reduct(), model.reduct(loss=0.0)) == (["b"], ["b"], ["b"])
    assert (model.reduct("entropy"), model.reduct(loss=0.1)) == (["a"], ["a"])
    model.untrack_reduct()
    assert model.reduct() == ["a"]


def test_the_view_is_guarded_and_read_only_connections_read(tmp_path):
    path = tmp_path / "db"
    queries = ["FROM t_reduct", "SELECT count(*) FROM t_reduct", "SELECT 1 FROM t_reduct WHERE rank = 9 LIMIT 1"]

    def refuses(message):
        with duckdb.connect(path) as other:
            for query in queries:
                with pytest.raises(duckdb.Error, match=message):
                    other.execute(query).fetchone()

    with rsdb.connect(path) as db:
        model_of(db, XOR)
    refuses("--track")
    with rsdb.connect(path, read_only=True) as db:
        assert db.model("t").reduct() == ["a", "b"]
        with pytest.raises(rsdb.Error, match="read-only"):
            db.model("t").track_reduct()
    with rsdb.connect(path) as db:
        db.model("t").track_reduct()
    with duckdb.connect(path) as other:
        other.execute("DELETE FROM t WHERE b = 1")
    refuses("rsdb refresh")
    with rsdb.connect(path) as db:
        assert db.model("t").reduct() == ["a"]
        db.model("t").untrack_reduct()
    refuses("--track")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM _rsdb.m1_reduct WHERE rank = 2", "lists other attributes"),
        ("DELETE FROM _rsdb.m1_reduct_counts WHERE granule = 1", "counts behind"),
        ("""UPDATE _rsdb.models SET totals = replace(totals, '"held":4', '"held":5')""", "counts behind"),
        ("""UPDATE _rsdb.models SET totals = replace(totals, '["a","b"]', '["a","b","constant"]')""", "no reduct"),
    ],
)
def test_verify_finds_damage_and_rebuild_mends_it(db, damage, message):
    model = model_of(db, XOR)
    model.track_reduct()
    db._session.connection.execute(damage)
    with pytest.raises(rsdb.VerificationError, match=message):
        model.verify()
    model.rebuild()
    assert model.verify()
    assert model.reduct() == ["a", "b"]


def test_include_and_max_attributes(db):
    model = model_of(db, XOR)
    assert model.reduct(include="CONSTANT") == ["constant", "a", "b"]
    assert model.reduct(max_attributes=2) == ["a", "b"]
    with pytest.warns(UserWarning, match="not sufficient: it loses 4 of 4 certain objects") as caught:
        assert model.reduct(max_attributes=1) == ["a"]
    assert caught[0].filename == __file__


def test_bad_settings_are_refused_and_abort_no_transaction(db):
    model = model_of(db, XOR)
    refusals = {
        "measure is 'gini'": lambda: model.track_reduct("gini"),
        "no share": lambda: model.reduct(loss=2),
        "not a finite number": lambda: model.core(loss="much"),
        'no attribute "class"': lambda: model.reduct(include=["class"]),
        "max_attributes is 1": lambda: model.reduct(include=["a", "b"], max_attributes=1),
        "max_attributes is -1": lambda: model.reduct(max_attributes=-1),
        "limit is 0": lambda: model.all_reducts(limit=0),
        "is empty": lambda: model.reduced("lean", loss=1),
        'a model "t" already': lambda: model.reduced("t"),
    }
    with db.transaction():
        model.delete([1])
        for message, call in refusals.items():
            with pytest.raises(rsdb.Error, match=message):
                call()
    assert (db.execute("SELECT count(*) FROM t"), db.models()) == ([(3,)], ["t"])


def test_all_reducts_never_truncates(db):
    model = model_of(db, doubled(8))
    assert len(model.all_reducts(limit=256)) == 256
    with pytest.raises(rsdb.Error, match="limit of 255"):
        model.all_reducts(limit=255)
    state = state_of(model)
    problem = Problem.read(state, Goal.of(state.definition, "dependency", 0))
    for limit, message in (("most_passes", "100 passes"), ("most_steps", "100 search steps")):
        with pytest.raises(rsdb.Error, match=message):
            enumeration.all_reducts(problem, 256, **{limit: 100})
    model.configure(thresholds=rsdb.Thresholds(0.9))
    with pytest.raises(rsdb.Error, match="every subset of 16 attributes, and the most at its size is 15"):
        model.all_reducts()


@pytest.mark.parametrize("relation", ["mismatches", "bins", "credibility"])
def test_a_model_on_the_reduct_is_the_model_under_that_subset(relation):
    world = World(relation, "rows", seed=3)
    world.insert([row | {"x": 5.0} for row in world.new_rows(2)])  # Outside the frozen scale.
    reduct = world.model.reduct("entropy", 0.2)
    lean, rows = world.model.reduced("lean", "entropy", 0.2), list(world.rows.values())
    assert set(lean.attributes) == set(reduct) < set(world.model.attributes)
    found = {(key, cls): (region, *counts) for key, cls, region, _, *counts in lean.regions().fetchall()}
    assert found == world.reference.regions(rows, subset=reduct)


def test_a_relation_that_drops_an_included_attribute_is_refused():
    world = World("credibility")
    reduct = world.model.track_reduct(include=["q"])
    with pytest.raises(rsdb.Error, match='must include "q"'):
        world.model.configure(relation=rsdb.Equivalence())
    assert world.model.reduct(include=["q"]) == reduct


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with rsdb.connect("db") as db:
        model_of(db, XOR | {"twin": XOR["a"]})
    steps = [(1, "a", 0, 4, 0, 0.25, False, False), (2, "b", 4, 0, 1, 0, True, True)]
    assert table("reduct db t") == table("reduct db t --track") == steps
    assert table("sql db 'FROM t_reduct'") == [("a", 1), ("b", 2)]
    assert [row[1] for row in table("reduct db t --measure entropy --loss 0.5 --include twin")] == ["twin"]
    assert "not sufficient" in run("reduct db t --max-attributes 1").err
    assert table("core db t") == [("b",)]
    assert table("all-reducts db t") == [(2, ["a", "b"]), (2, ["b", "twin"])]
    assert "2 attributes: a, b" in run("reduced db t lean").err
    run("reduct db t --track --max-attributes 1", status=2)
    run("reduct db t --untrack")
    assert "--track" in run("sql db 'FROM t_reduct'", status=1).err


def test_small_models_import_no_compiler_and_untracked_ones_no_reducts():
    script = """
import sys, rsdb
db = rsdb.connect()
db.load("t", rsdb.datasets.loans(300))
model = db.create_model("t", "defaulted")
model.delete([1]), model.rebuild(), model.verify()
assert "rsdb.reducts" not in sys.modules
model.track_reduct(), model.delete([2]), model.explain_reduct(), model.all_reducts()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=ENVIRONMENT)
