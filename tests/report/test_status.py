"""A model's status, and the SQL reports."""

import json
import statistics
from collections import Counter

import duckdb
import numpy as np
import pytest
from jobs import check_refuses, other_client
from rsdb.cli import main
from worlds import RELATIONS, World

import rsdb
from rsdb.resources import ROOT


def report(connection, name, model="t", rows=5):
    connection.execute("SET VARIABLE model = ?", [model]).execute(f"SET VARIABLE rows = {rows}")
    return connection.execute((ROOT / "sql" / "reports" / f"{name}.sql").read_text()).fetchall()


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([*map(str, arguments)])
    assert ended.value.code == 0
    return capsys.readouterr()


@pytest.mark.parametrize("relation", ["euclidean", "mismatches", "equivalence", "dominance", "credibility"])
def test_figures_and_reports_equal_brute_force(relation):
    seed = list(RELATIONS).index(relation)
    world = World(relation, "rows" if seed % 2 else "all", seed, size=40, max_stored_pairs=seed % 3 * 10_000)
    rows, client, status = list(world.rows.values()), other_client(world.db), world.model.status()
    objects, pairs = world.reference.objects(rows), world.reference.neighbors(rows)
    sizes = list(Counter(x for x, _ in pairs).values())
    labels = {row["id"]: row["class"] for row in objects if row["class"] is not None}
    assert (status.rows, status.objects, status.unlabelled) == (40, len(objects), len(objects) - len(labels))
    assert status.classes == Counter(map(str, labels.values()))
    assert (status.alone, status.median_size) == (sizes.count(1) / len(sizes), statistics.median_low(sizes))

    assert [line[:5] for line in report(client, "class_overview")] == [s[:5] for s in world.reference.summary(rows)]

    doubts = [
        (abs(2 * support - size) / size if size else 2, -size, key, cls)
        for (key, cls), (region, support, size) in world.expected().items()
        if region == "BND"
    ]
    nearest = {key: (gap, size, key, cls) for gap, size, key, cls in sorted(doubts, key=lambda d: (d[0], d[3]))[::-1]}
    assert [line[:2] for line in report(client, "most_uncertain")] == [d[2:] for d in sorted(nearest.values())[:5]]

    is_conflict = {"dominance": int.__gt__, "credibility": int.__lt__}.get(relation, int.__ne__)
    rivals = {x: [y for z, y in pairs if z == x and y in labels and is_conflict(labels[x], labels[y])] for x in labels}
    worst = sorted(filter(rivals.get, rivals), key=lambda x: (-len(rivals[x]), x))[:5]
    assert worst
    assert report(client, "conflicting_neighbors") == [
        (x, str(labels[x]), len(rivals[x]), ", ".join(map(str, rivals[x][:10]))) for x in worst
    ]


@pytest.mark.parametrize("name", ["class_overview", "most_uncertain", "conflicting_neighbors"])
def test_reports_take_any_name_and_refuse_a_stale_model(job, name):
    job.create_model("t", "class", name='it\'s "odd".x', relation=rsdb.Neighborhood(0.25))
    client = other_client(job)
    assert report(client, name, 'IT\'S "odd".x')
    client.execute("DELETE FROM t WHERE id = 1")
    with pytest.raises(duckdb.Error, match="rsdb refresh"):
        report(client, name)
    with pytest.raises(duckdb.Error, match="SET VARIABLE model"):
        report(client, name, "absent")


def test_roles_and_findings(db):
    db.execute(
        """CREATE TABLE t AS SELECT i AS id, 'name ' || i AS name, (i * 1.5)::VARCHAR AS price, 7 AS fixed,
            NULL::DOUBLE AS empty, if(i < 3, NULL, i) AS x, DATE '2024-01-01' + nullif(i, 1)::INTEGER AS day,
            if(i < 2, NULL, (i % 2)::VARCHAR) AS code, i AS skipped, i // 30 AS class
        FROM range(60) AS numbers (i)"""
    )
    model = db.create_model("t", "class", exclude=["skipped"], relation=rsdb.Neighborhood(0.001), min_neighbors=3)
    db.execute("UPDATE t SET x = 100 + id WHERE id > 57; ALTER TABLE t ADD extra INTEGER")
    status = model.status()
    columns = {column.name: column for column in status.columns}
    assert " ".join(column.role for column in status.columns) == (
        "key identifier identifier numeric numeric numeric numeric nominal excluded decision added later"
    )
    assert (columns["x"].scale, columns["x"].outside, columns["x"].missing) == (("3", "59"), 2, 3)
    assert (columns["day"].scale, status.mostly_missing) == (("2024-01-01", "2024-02-29"), 2)
    expected = ['"price" looks like numbers', '2 of the values in "x"', "in 2 of the rows", '"empty" is', '"fixed" is']
    # Row 1 lacks every attribute that varies, so it contradicts each member of class 1.
    for part, finding in zip(['catches 0 of 30 members of class "1"', *expected], status.findings, strict=True):
        assert part in finding
    assert "--numeric" in str(status)
    db.execute("DELETE FROM t WHERE id < 3")
    assert "100% of the objects are alone" in model.status().findings[0]
    model.configure(relation=rsdb.Neighborhood(5))
    db.execute("UPDATE t SET code = '0', class = 1")
    assert ["holds 100%" in (found := model.status().findings)[0], 'class "1"' in found[1]] == [True, True]


def test_a_class_that_is_never_caught_is_reported(db):
    random = np.random.default_rng(0)
    db.load("t", {"x": random.random(3_000), "y": random.random(3_000), "class": random.random(3_000) < 0.02})
    model = db.create_model("t", "class", thresholds=rsdb.Thresholds(0.8, 0.2))
    [(members, right, deferred)] = model.evaluate().filter("class = 'true'").project("#2, #3, #4").fetchall()
    (finding,) = model.status().findings
    assert model.dependency() > 0.95
    assert (
        f'catches {right} of {members} members of class "true" when each is left out: it defers {deferred}' in finding
    )
    db.execute("UPDATE t SET class = x < 0.05")
    for relation in (rsdb.Neighborhood(0.05), rsdb.Neighborhood(0.012), rsdb.Dominance(cost=["class"])):
        model.configure(relation, rsdb.Thresholds())
        assert "catches" not in str(model.status())


def test_tiny_classes_do_not_crowd_out_a_larger_one_that_is_never_caught(db):
    sizes = {"common": 900, "rare": 30, "a": 9, "b": 8, "c": 2, "single": 1}
    classes = [name for name, size in sizes.items() for _ in range(size)]
    db.load("t", {"x": [f"x{number % 3}" for number in range(len(classes))], "class": classes})
    model = db.create_model("t", "class", thresholds=rsdb.Thresholds(0.8, 0.2))

    def missed():
        return {name for name in sizes if f'members of class "{name}"' in str(model.status())}

    assert missed() == {"rare", "a", "b"}
    db.execute("DELETE FROM t WHERE class IN ('rare', 'a')")
    assert missed() == {"b", "c"}


@pytest.mark.parametrize(("seen", "duration"), [("DATE '2026-01-01' + i::INTEGER", "60 days"), ("i::UINTEGER", 60)])
def test_a_collapsed_window_is_reported(db, seen, duration):
    db.execute(f"CREATE TABLE t AS SELECT i AS id, {seen} AS seen, i AS x, i % 100 < 50 AS class FROM range(900) r (i)")
    model = db.create_model("t", "class", window=rsdb.Window(duration=duration, order_by="seen"))
    assert "collapsed" not in str(model.status())
    db.execute("UPDATE t SET seen = seen + 10_000 WHERE id = 899")
    collapsed, *others = model.status().findings
    assert ("from 60 objects to 1" in collapsed, "id 899" in collapsed) == (True, True)
    assert "decide defers every row" in " ".join(others)


def test_status_shows_the_thresholds_of_each_class(db):
    db.load("t", rsdb.datasets.loans(50))
    model = db.create_model("t", "defaulted", thresholds=rsdb.Thresholds(0.75, 0.02))
    status, used = (
        model.status(),
        {"false": "Thresholds(alpha=0.98, beta=0.25)", "true": "Thresholds(alpha=0.75, beta=0.02)"},
    )
    assert (status.class_thresholds, status.positive, status.min_neighbors) == (used, "true", 10)
    assert f"{used['false']} for false; {used['true']} for true" in str(status)
    model.insert(rsdb.datasets.loans(450, seed=1, first_id=51))
    assert "as few as 10 objects, and the thresholds call for 100" in str(model.status())


def test_status_tells_of_a_stale_model_and_leaves_it_so(job):
    job.model("t").configure(min_neighbors=3)
    assert job.model("t").status().findings == []
    other_client(job).execute("DELETE FROM t WHERE id = 1")
    status = job.model("t").status()
    assert (status.fresh, status.problem, status.objects) == (False, None, None)
    assert "rsdb refresh" in str(status)
    check_refuses(other_client(job))


def test_the_commands(file, capsys):
    assert (
        "100% of the objects are alone"
        in command(capsys, "create", file, "t", "--decision", "class", "--name", "u", "--radius", "0.01").err
    )
    assert 'Model "u" on "t" is fresh' in command(capsys, "status", file).out
    first, second = json.loads(command(capsys, "status", file, "--format", "json").out)
    assert (first["fresh"], first["classes"][0], second["alone"]) == (True, {"class": "a", "members": 6}, 1)
    assert command(capsys, "status", file, "t", "--format", "csv").out.startswith("model,table,fresh")
    listed = command(capsys, "query", file, "t", "conflicting-neighbors", "--limit", "1", "--format", "csv").out
    assert listed.splitlines() == ["id,class,conflicts,neighbors", '3,b,4,"1, 2, 4, 5"']
    for name in ("class-overview", "most-uncertain"):
        assert "class" in command(capsys, "query", file, "t", name).out
