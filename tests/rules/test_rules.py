"""Rules, judged by running their own SQL beside the brute-force regions."""

import random
import re
import zlib

import duckdb
import pytest
from jobs import state_of
from reference import decimal, is_missing
from worlds import ATTRIBUTES, RELATIONS, WINDOWS, World

import rsdb
from rsdb import Dominance, Equivalence, Neighborhood, Thresholds
from rsdb.rules import as_case, as_table, induce


def records(relation):
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def matching(db, conditions, table="t"):
    """The keys of the rows that meet each condition."""
    lists = ", ".join(f"list(id) FILTER ({condition})" for condition in conditions)
    return [set(keys or ()) for keys in db.execute(f"SELECT 0, {lists} FROM {table}")[0][1:]]


def decisions(db, model, table="t", **options):
    return dict(db.execute(f"SELECT id, {model.rules(format='sql', **options)} FROM {table}"))


class Truth:
    """What one kind of rule for one target may match, and what it should."""

    def __init__(self, world, regions, name, classes, downward, kind):
        self.world, self.downward, self.kind, self.classes = world, downward, kind, classes
        objects = world.reference.objects(list(world.rows.values()))
        self.labelled = {row["id"] for row in objects if not is_missing(row["class"])}
        self.members = {key for key in self.labelled if world.rows[key]["class"] in classes}
        pos, bnd = ({key for key in self.labelled if regions[key, name][0] == region} for region in ("POS", "BND"))
        self.approximation = pos if kind == "certain" else pos | bnd
        self.wanted = self.members & (pos if kind == "certain" else bnd)

    def cone(self, key):
        """The objects that no rule can tell from this one."""
        reference, rows = self.world.reference, self.world.rows
        if not reference.ordered:
            return {k for k in self.labelled if all(rows[k][a] == rows[key][a] for a in reference.attributes)}
        pairs = {k: (rows[k], rows[key]) if self.downward else (rows[key], rows[k]) for k in self.labelled}
        return {k for k, pair in pairs.items() if reference.related(*pair, subset=reference.attributes)}

    def is_confident(self, matched):
        thresholds = self.world.reference.thresholds
        excess = len(matched & self.members) - decimal(thresholds.alpha) * len(matched)
        return self.kind == "possible" or excess > 0 or (excess == 0 and thresholds.ties != "defer")


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("relation", RELATIONS)
def test_rules_obey_their_laws(relation, window, request):
    seed = zlib.crc32(request.node.name.encode())
    world = World(relation, window, seed, size=60, boolean=seed % 4 == 0)
    for _ in range(2):
        world.random_write()
    is_sampled = window == "all" and not world.reference.ordered
    state, sample_size = state_of(world.model), 5 if is_sampled else 256
    rules, regions = as_table(induce(state, sample_size=sample_size)).to_pylist(), world.expected()
    targets = world.reference.targets(world.reference.objects(list(world.rows.values())))
    truths = {(t[0], kind): Truth(world, regions, *t, kind) for t in targets for kind in ("certain", "possible")}
    assert rules
    for rule, matched in zip(rules, matching(world.db, [rule["sql"] for rule in rules]), strict=True):
        rule["truth"] = truth = truths[rule["class"], rule["kind"]]
        rule["matched"] = matched = matched & truth.labelled
        support = len(matched & truth.members)
        assert (rule["support"], rule["size"]) == (support, len(matched))
        assert (rule["confidence"], rule["coverage"]) == (support / len(matched), support / len(truth.members))
        assert truth.is_confident(matched)
        borne = set().union(*map(truth.cone, truth.wanted)) if world.reference.ordered else set()
        assert matched <= truth.approximation | borne
        conditions = rule["sql"].split(" AND ")
        shorter = [" AND ".join(["true", *conditions[:n], *conditions[n + 1 :]]) for n in range(len(conditions))]
        for wider in matching(world.db, shorter) if rule["sql"] != "true" else ():
            wider &= truth.labelled
            assert not (wider <= truth.approximation | matched and truth.is_confident(wider)), "a spare condition"

    for truth in truths.values():
        implying = [r for r in rules if r["kind"] == truth.kind and r["truth"].classes <= truth.classes]
        left = truth.wanted.difference(*(rule["matched"] for rule in implying))
        has_gaps = {key for key in left if any(world.rows[key][column] is None for column in ATTRIBUTES)}
        cornered = has_gaps if relation in ("credibility", "opposite") else set()
        assert not any(truth.is_confident(truth.cone(key)) for key in left - cornered)
        own = [rule for rule in implying if rule["truth"] is truth]
        assert [rule["uncovered"] for rule in own[-1:]] == [len(left)] * bool(own)
        for rule in own:
            others = (other["matched"] for other in implying if other is not rule)
            assert (rule["matched"] & truth.wanted).difference(*others), "a spare rule"

    certain, classes = [r for r in rules if r["kind"] == "certain"], set().union(*(t[1] for t in targets))
    matches = matching(world.db, [rule["sql"] for rule in certain])
    case = as_case(induce(state, kind="certain", sample_size=sample_size))
    for key, decision in world.db.execute(f"SELECT id, {case} FROM t"):
        fired = [rule["truth"].classes for rule, keys in zip(certain, matches, strict=True) if key in keys]
        left = classes.intersection(*fired) if fired else ()
        assert decision == (str(*left).lower() if len(left) == 1 else None)


# Values in rising order, chosen to be equal once rounded, folded or misread.
LADDERS = {
    "BIGINT": [-(2**63), 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 2, 2**63 - 1],
    "UBIGINT": [0, 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1],
    "HUGEINT": [-(2**100), 0, 2**100, 2**100 + 1, 2**100 + 2, 2**101],
    "DECIMAL(38, 20)": [f"1.0000000000000000000{digit}" for digit in range(6)],
    "DECIMAL(6, 2)": ["-0.07", "0.1", "0.29", "0.3", "1.15", "9999.99"],
    "DOUBLE": ["-1e200", "1e-300", "0.3", "0.30000000000000004", "0.3000000000000001", "1e22"],
    "FLOAT": ["-0.0", "0.1", "0.10000001", "0.7", "16777216", "1e30"],
    "DATE": ["0100-01-01", "1969-12-31", "2024-02-28", "2024-02-29", "2024-03-01", "12000-01-01"],
    "TIMESTAMP": [f"2024-01-01 00:00:00.00000{digit}" for digit in range(6)],
    "TIMESTAMP_NS": [f"2024-01-01 00:00:00.00000000{digit}" for digit in range(6)],
    "TIMESTAMPTZ": [f"2024-01-01 12:00:00-0{digit}" for digit in range(6)],
    "TIMESTAMPTZ_NS": [f"2024-01-01 12:00:00.00000000{digit}+02" for digit in range(6)],
    "TIME": [f"0{digit}:30:00" for digit in range(6)],
    "INTERVAL": ["1 hour", "29 days", "1 month", "31 days", "359 days", "2 years"],
}
AWKWARD = 'it\'s "a"\n -- $x */'


def ladder(db, kind, values, **options):
    """A model in which neighbouring values have different classes, and a missing one has a third."""
    column = '"' + AWKWARD.replace('"', '""') + '"'
    db.execute(f"CREATE TABLE t (id INTEGER, {column} {kind}, class VARCHAR)")
    rows = [(key, str(value), [AWKWARD, "b"][key % 2]) for key, value in enumerate(values)]
    rows += [(-1, None, "gap"), *([(-2, "nan", "gap")] if kind in ("DOUBLE", "FLOAT") else [])]
    db.execute(f"INSERT INTO t VALUES {', '.join(['(?, ?, ?)'] * len(rows))}", [cell for row in rows for cell in row])
    return db.create_model("t", decision="class", **options), {key: cls for key, _, cls in rows}


@pytest.mark.parametrize("kind", LADDERS)
def test_no_digit_is_lost(db, kind):
    model, classes = ladder(db, kind, LADDERS[kind], relation=Equivalence())
    assert decisions(db, model) == classes


@pytest.mark.parametrize("kind", LADDERS)
def test_rules_follow_the_bins(db, kind):
    model, classes = ladder(db, kind, LADDERS[kind], relation=Equivalence(bins=6))
    certain = {key: cls for cls in set(classes.values()) for key in model.lower(cls)}
    assert decisions(db, model) == dict.fromkeys(classes) | certain


@pytest.mark.parametrize("kind", LADDERS)
def test_a_cost_of_any_type_gives_monotone_rules(db, kind):
    db.execute(f"CREATE TABLE t (id INTEGER, price {kind}, class INTEGER)")
    for key, value in enumerate(LADDERS[kind]):
        db.execute("INSERT INTO t VALUES (?, ?, ?)", [key, str(value), 5 - key])
    model = db.create_model("t", decision="class", relation=Dominance(cost=["price"]))
    assert decisions(db, model) == {key: str(5 - key) for key in range(6)}
    for rule in records(model.rules()):
        assert rule["condition"].startswith("price <=" if rule["class"].startswith(">=") else "price >=")


@pytest.mark.parametrize("kind", ["VARCHAR COLLATE NOCASE", "ENUM('a', 'A', '', 'NULL', 'é', 'o''x', 'new')"])
def test_words_compare_byte_for_byte(db, kind):
    model, classes = ladder(db, kind, ["a", "A", "", "NULL", "é", "o'x"], relation=Equivalence())
    case = model.rules(format="sql")
    db.execute("INSERT INTO t VALUES (9, 'new', NULL)")
    assert dict(db.execute(f"SELECT id, {case} FROM t")) == classes | {9: None}
    assert len(model.rules(format="text").splitlines()) == len(model.rules())


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("DOUBLE", ["1.5", "2.5", "3.5", "4.5"]),
        ("BIGINT", [str(2**60 + 7 * step) for step in range(4)]),
        ("DATE", [f"2024-0{month}-01" for month in range(1, 5)]),
        ("TIMESTAMP_NS", [f"2024-01-01 00:00:0{digit}.00000000{digit}" for digit in range(1, 5)]),
    ],
)
def test_a_cut_stays_where_the_bin_ends_once_its_row_is_gone(db, kind, values):
    db.execute(f"CREATE TABLE t (id INTEGER, x {kind}, class BOOLEAN)")
    db.execute("INSERT INTO t SELECT i, ?[i], i > 2 FROM range(1, 5) AS keys(i)", [values])
    model = db.create_model("t", decision="class", relation=Equivalence(bins=2))
    model.delete([2])
    assert [rule["condition"] for rule in records(model.rules())] == [f"x <= {values[1]}", f"x > {values[1]}"]


def test_text_is_in_the_users_own_terms(db):
    safety, mu, nu = ["low", "med", "high", "high"], [0.7, 0.7, 0.7, 0.2], [0.1, 0.1, 0.1, 0.5]
    db.load("t", {"safety": safety, "mu": mu, "nu": nu, "buy": [False, True, True, False]})
    relation = Dominance(order={"safety": ["low", "med", "high"]}, fuzzy={"quality": ("mu", "nu")})
    lines = db.create_model("t", decision="buy", relation=relation).rules(format="text").splitlines()
    assert sorted(line.partition(". ")[2] for line in lines) == [
        "IF quality <= (0.2, 0.5) THEN buy <= false  (support 1, confidence 100%, coverage 50.0%)",
        "IF safety <= low THEN buy <= false  (support 1, confidence 100%, coverage 50.0%)",
        "IF safety >= med AND quality >= (0.7, 0.1) THEN buy >= true  (support 2, confidence 100%, coverage 100%)",
    ]


def test_a_cut_between_two_numbers_is_round(db):
    db.load("t", {"income": [18_250.75, 38_412.19, 41_977.03], "class": list("aab")})
    model = db.create_model("t", decision="class", relation=Neighborhood(0.01))
    assert [rule["condition"] for rule in records(model.rules())] == ["income <= 40000", "income > 40000"]


def test_disagreeing_rules_defer(db):
    db.load("t", {"a": list("xyz"), "b": list("pqr"), "class": list("ABC")})
    db.execute("INSERT INTO t VALUES (4, 'x', 'q', 'B'), (5, 'z', 'p', 'C'), (6, 'x', 'r', 'A')")
    model = db.create_model("t", decision="class")
    db.load("grid", [{"a": a, "b": b} for a in "xyz" for b in "pqr"])
    rules = records(model.rules())
    matches = matching(db, [rule["sql"] for rule in rules], "grid")
    votes = {key: {r["class"] for r, keys in zip(rules, matches, strict=True) if key in keys} for key in range(1, 10)}
    assert any(len(classes) > 1 for classes in votes.values())
    assert decisions(db, model, "grid") == {key: min(own) if len(own) == 1 else None for key, own in votes.items()}


@pytest.fixture
def loans(db):
    db.load("t", rsdb.datasets.loans(1_500))
    return db.create_model("t", decision="defaulted", relation=Equivalence(bins=4), thresholds=Thresholds(0.8, 0.2))


def test_a_limit_is_stated_in_every_format(db, loans):
    with pytest.warns(UserWarning, match="limit of 4 rules"):
        rules = records(loans.rules(kind="certain", limit=4))
    covered = sum(cls is not None for cls in decisions(db, loans, limit=4).values())
    assert len(rules) == 4 and 0 < covered < 1_500
    left = sum({rule["class"]: rule["uncovered"] for rule in rules}.values())
    for format in ("text", "sql"):
        assert f"No certain rule covers {left:,} of the" in loans.rules(format=format, limit=4)


def test_min_support_keeps_only_strong_rules(loans):
    assert min(rule["support"] for rule in records(loans.rules())) < 20
    assert min(rule["support"] for rule in records(loans.rules(min_support=20))) >= 20
    assert "min_support is 20" in loans.rules(format="text", min_support=20)


def test_a_whole_cover_gives_back_the_lower_approximations(db, loans):
    certain = {key: cls for cls in ("true", "false") for key in loans.lower(cls)}
    assert decisions(db, loans, limit=None) == dict.fromkeys(range(1, 1_501)) | certain
    assert {rule["class"] for rule in records(loans.rules(True))} == {"true"}


def test_the_same_rows_give_the_same_rules_whatever_their_history(db):
    rows = rsdb.datasets.loans(300).to_pylist()
    db.load("t", rows)
    db.load("u", rows[-1:])
    first, second = (db.create_model(name, decision="defaulted", relation=Equivalence()) for name in "tu")
    second.insert(random.Random(0).sample(rows[:-1], 299))
    assert first.rules().fetchall() == second.rules().fetchall()


def test_the_case_runs_with_many_classes_and_without_rsdb(db):
    db.execute("CREATE TABLE t AS SELECT range AS id, range AS x, range % 600 AS class FROM range(1200)")
    case = db.create_model("t", decision="class", relation=Equivalence()).rules(format="sql", limit=None)
    assert duckdb.sql(f"SELECT {case} FROM (VALUES (7), (1199), (NULL)) AS t (x)").fetchall() == [
        ("7",),
        ("599",),
        (None,),
    ]


@pytest.mark.parametrize("relation", [Equivalence(), Dominance()])
@pytest.mark.parametrize("rows", [0, 3])
def test_a_model_with_nothing_labelled_has_no_rules(db, relation, rows):
    db.execute(f"CREATE TABLE t AS SELECT range AS id, 1.5 AS x, 'a' AS y, NULL::BOOLEAN AS class FROM range({rows})")
    model = db.create_model("t", decision="class", relation=relation)
    assert model.rules().fetchall() == []
    assert model.rules(format="text") == "There are no rules."
    assert decisions(db, model) == dict.fromkeys(range(rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cls": "maybe"}, 'no class "maybe"'),
        ({"kind": "sure"}, "kind is 'sure'"),
        ({"format": "xml"}, "format is 'xml'"),
        ({"min_support": 0.5}, "min_support is 0.5"),
        ({"limit": 0}, "limit is 0"),
        ({"kind": "possible", "format": "sql"}, "decides nothing"),
    ],
)
def test_bad_options_are_refused_and_spare_the_transaction(db, options, message):
    db.load("t", {"x": [1, 2], "class": ["a", "b"]})
    model = db.create_model("t", decision="class")
    with db.transaction():
        model.delete([1])
        with pytest.raises(rsdb.Error, match=re.escape(message)):
            model.rules(**options)
    assert db.execute("SELECT id FROM t") == [(2,)]


def test_windsor_rules_cover_the_published_lower_approximations(db, data):
    db.load("t", data / "tables" / "windsor.csv")
    rules = records(db.create_model("t", decision="class", relation=Dominance()).rules(kind="certain"))

    def covered(sign, classes):
        unions = [f"{sign}{cls}" for cls in classes]
        return len(set().union(*matching(db, [rule["sql"] for rule in rules if rule["class"] in unions])))

    assert [covered("<=", range(last + 1)) for last in range(3)] == [46, 179, 337]
    assert [covered(">=", range(first, 4)) for first in range(1, 4)] == [294, 200, 90]
