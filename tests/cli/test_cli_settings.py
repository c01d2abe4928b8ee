"""The flags of `create` and `configure` give the settings that the Python keywords give."""

from fractions import Fraction

import pytest
from commands import definition, run, table

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds, Tolerance, Window

pytestmark = pytest.mark.usefixtures("loans_folder")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--radius 0.2 --p inf --missing value", {"relation": Neighborhood(0.2, float("inf"), "value")}),
        (
            "--relation tolerance --mismatch-share 0.2 --variable-precision 0.1",
            {"relation": Tolerance(0.2, 0.2), "thresholds": Thresholds.variable_precision(0.1)},
        ),
        (
            "--relation equivalence --bins 3 --window 50 --order-by amount --alpha 2/3 --beta .1 --ties defer",
            {
                "relation": Equivalence(3),
                "window": Window(50, "amount"),
                "thresholds": Thresholds(Fraction(2, 3), 0.1, "defer"),
            },
        ),
        (
            "--relation dominance --credibility 0.8 --cost amount,defaulted --order housing=rent,mortgage,own "
            "--upper own_cone --class-thresholds >=false=0.9,0.1 --duration 120",
            {
                "relation": Dominance(
                    0.8, ["amount", "defaulted"], {"housing": ["rent", "mortgage", "own"]}, upper="own_cone"
                ),
                "class_thresholds": {">=false": Thresholds(0.9, 0.1)},
                "window": Window(duration=120),
            },
        ),
        (
            "--accept 0,10 --defer 1,1 --reject 4,0 --exclude purpose --exclude housing --nominal years_employed "
            "--ranges income=0,2e5 --keep-changes 3 --max-stored-pairs 0",
            {
                "thresholds": Thresholds.from_costs((0, 10), (1, 1), (4, 0)),
                "exclude": ["purpose", "housing"],
                "nominal": ["years_employed"],
                "ranges": {"income": (0, 200_000)},
                "keep_changes": 3,
                "max_stored_pairs": 0,
            },
        ),
        ("--positive false --min-neighbors 25", {"positive": False, "min_neighbors": 25}),
        ("--attributes income,amount --scale none", {"attributes": ["income", "amount"], "scale": "none"}),
    ],
)
def test_create_takes_the_options_of_create_model(flags, options):
    run(f"create db loans --name m --decision defaulted {flags}")
    with rsdb.connect() as db:
        db.load("loans", "loans.csv")
        expected = db.create_model("loans", "defaulted", name="m", **options).definition
    assert definition("m").to_json() == expected.to_json()


def test_create_from_reads_with_flags_and_tells_the_two_meanings_of_missing_apart():
    flags = "--no-header --names k,x,c --key k --decision c --radius 1 --missing value --missing none"
    run(f"create new t --from - {flags}", "1;0,5;a\n2;none;b\n")
    assert table("sql new 'FROM t'") == [(1, 0.5, "a"), (2, None, "b")]
    assert table("neighbors new t 2") == [(2,)]


def test_configure_keeps_what_no_flag_names():
    run("configure db loans --p 1 --missing value --ties defer --class-thresholds true=0.6,0.1")
    run("configure db loans --alpha 0.9 --radius 0.4 --class-thresholds false=0.7,0.3,accept")
    now = definition()
    assert (now.relation, now.thresholds) == (Neighborhood(0.4, 1, "value"), Thresholds(0.9, 0.2, "defer"))
    assert now.class_thresholds == {"true": Thresholds(0.6, 0.1, "defer"), "false": Thresholds(0.7, 0.3, "accept")}
    run("configure db loans --relation tolerance --class-thresholds true= --accept 0,10 --defer 1,1 --reject 4,0")
    run("configure db loans --reject 6,0")
    now = definition()
    assert (now.relation, list(now.class_thresholds)) == (Tolerance(0.4, 0, "value"), ["false"])
    assert now.thresholds == Thresholds.from_costs((0, 10), (1, 1), (6, 0), "defer")
    run("configure db loans --positive false --min-neighbors 25")
    run("configure db loans --class-thresholds false= --thresholds 0.9,0.2")
    assert (definition().positive, definition().min_neighbors) == ("false", 25)
    run("configure db loans --min-neighbors auto --positive ''")
    assert (definition().positive, definition().min_neighbors) == (None, 20)
    run("verify db loans")


def test_configure_sets_the_positive_class_and_min_neighbors():
    run("configure db loans --positive false --min-neighbors 25")
    assert (definition().positive, definition().min_neighbors) == ("false", 25)
