"""Results that others have published, and results computed by brute force, on public data sets."""

import pytest
from published import GOLF, HIRING, bundled

from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance

DEFER = Thresholds(0.75, 0.55, "defer")


def model_on(db, rows, **options):
    db.load("t", rows)
    return db.create_model("t", decision="class", **options)


def related_pairs(db):
    return db.execute("SELECT sum(size) FROM (SELECT DISTINCT id, size FROM t_regions)")[0][0]


@pytest.mark.parametrize(
    ("name", "relation", "thresholds", "pairs", "expected"),
    [
        ("wine", Neighborhood(0.5), DEFER, 1_834, "1: 59/0; 2: 66/3; 3: 48/1"),
        ("haberman", Neighborhood(0.15), DEFER, 5_090, "1: 165/99; 2: 11/12"),
        ("haberman", Equivalence(), Thresholds(0.75, 0.3), 354, "1: 219/12; 2: 75/12"),
        (
            "automobile",
            Tolerance(0.2, 0.2),
            Thresholds.variable_precision(0.2),
            7_125,
            "-2: 0/1; -1: 1/37; 0: 6/140; 1: 0/112; 2: 1/69; 3: 7/31",
        ),
        (
            "windsor",
            Dominance(0.9, upper="own_cone"),
            Thresholds(),
            103_671,
            "<=0: 1/545; <=1: 61/485; <=2: 208/338; >=1: 171/375; >=2: 112/434; >=3: 31/515",
        ),
    ],
)
def test_regions_as_computed_from_the_definitions(db, request, path, name, relation, thresholds, pairs, expected):
    rows = bundled(name) if name == "wine" else request.getfixturevalue("data") / "tables" / f"{name}.csv"
    model = model_on(db, rows, relation=relation, thresholds=thresholds)
    third = db.sql("FROM t WHERE id % 3 = 0").to_arrow_table()
    for _ in range(2):
        assert "; ".join(f"{cls}: {pos}/{bnd}" for cls, _, pos, bnd, *_ in model.summary().fetchall()) == expected
        assert db.execute("SELECT count(*) FROM t_neighbors") == [(pairs,)]
        model.delete(third["id"])
        model.insert(third)


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        ("pendigits", 19_366),  # Many lie exactly on the radius.
        ("letter", 152_702),
        ("magic", 4_662_480),
        ("shuttle", 1_433_918_454),
        ("skin", 7_737_986_709),
    ],
)
def test_related_pairs_as_scipy_counts_them(db, data, name, pairs):
    model = model_on(db, data / "tables" / f"{name}.csv", relation=Neighborhood(0.15))
    assert related_pairs(db) == pairs
    ninth = db.sql("FROM t WHERE id % 9 = 0").to_arrow_table()
    model.delete(ninth["id"])
    model.insert(ninth[3:])
    model.insert(ninth[:3])
    assert related_pairs(db) == pairs
    assert model.verify()


def test_windsor_as_in_rulelearn(db, data):
    model = model_on(db, data / "tables" / "windsor.csv", relation=Dominance())
    unions = ["<=0", "<=1", "<=2", ">=1", ">=2", ">=3"]
    assert [len(model.lower(union)) for union in unions] == [46, 179, 337, 294, 200, 90]


def test_golf_as_in_scikit_rough(db):
    model = model_on(db, GOLF, relation=Equivalence(), attributes=["Outlook", "Wind"])
    assert sorted(model.lower("yes") + model.lower("no")) == [3, 4, 5, 6, 7, 10, 12, 13, 14]


def test_hiring_as_in_roughsets(db):
    model = model_on(db, HIRING, relation=Equivalence(), attributes=["Experience", "French"])
    assert model.dependency() == 0.75


@pytest.mark.parametrize(
    ("rows", "reducts"),
    [
        (GOLF, [["Outlook", "Humidity", "Wind"], ["Outlook", "Temperature", "Wind"]]),
        (HIRING, [["Diploma", "Experience"], ["Experience", "Reference"]]),
    ],
    ids=["golf as in scikit-rough", "hiring as in RoughSets"],
)
def test_all_reducts(db, rows, reducts):
    assert sorted(model_on(db, rows, relation=Equivalence()).all_reducts()) == reducts


def test_a_moving_subset_as_in_the_ps_rough_set_paper(db):
    db.execute(
        """CREATE TABLE t AS SELECT range AS id, (id - 1) // 20000 AS block,
        id <= 15000 OR id BETWEEN 20001 AND 34000 OR id BETWEEN 40001 AND 46000 AS member FROM range(1, 50001)"""
    )
    model = db.create_model("t", decision="member", relation=Equivalence(), thresholds=Thresholds(0.7, 0.3))
    blocks = "SELECT DISTINCT block, region FROM t JOIN t_regions USING (id) WHERE class = 'true' ORDER BY block"
    assert db.execute(blocks) == [(0, "POS"), (1, "POS"), (2, "BND")]
    model.move(remove=[start + step for start in (1, 20_001, 40_001) for step in range(1_000)])
    assert db.execute(blocks) == [(0, "POS"), (1, "BND"), (2, "BND")]
