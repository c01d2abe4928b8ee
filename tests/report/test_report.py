"""The report and the notebook's card: what they say, that users' text stays text, and how a browser shows them."""

import html
import json
import os
import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest
from jobs import state_of
from worlds import RELATIONS, World

import rsdb
from rsdb import Dominance, Equivalence, Thresholds
from rsdb.report import charts, facts, page
from rsdb.state.regions import NAMES

HOSTILE = ["<script>", "</svg><img src=x onerror=alert(1)>", "$5 to $\\frac{", "违约 नहीं", "{{ 7 * 7 }}"]


@pytest.fixture
def written(tmp_path):
    def write(model):
        model.report(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


@pytest.fixture
def no_charts(monkeypatch):
    """Drawing takes most of the time."""
    for chart in ("regions", "probabilities", "plane", "tradeoff"):
        monkeypatch.setattr(charts, chart, lambda *_: "")


def without_budget(model):
    """The page as it is for a model too large to search."""
    return page.page(state_of(model), findings=[], dependency=1, reduct=model.reduct, tune=model.tune, budget=0)


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(markup, name):
    return words(re.search(rf'<section id="{name}">(.*?)</section>', markup, re.DOTALL)[1])


def hostile_model(db):
    rows = [{"id": f"<b>{n}", "<i>": n + n % 7, "<u>": HOSTILE[n // 12]} for n in range(60)]
    db.load("<script>t", rows)
    model = db.create_model("<script>t", decision="<u>", relation=rsdb.Neighborhood(0.03))
    model.upsert([{"id": "<b>2", "<u>": HOSTILE[1]}])
    return model


@pytest.mark.parametrize("relation", RELATIONS)
def test_the_figures_are_those_of_brute_force(relation, written, no_charts):
    world = World(relation, "rows" if len(relation) % 2 else "all", seed=len(relation), size=30)
    for _ in range(3):
        world.random_write()
    rows, expected, state = list(world.rows.values()), world.expected(), state_of(world.model)
    markup = written(world.model)
    for name, *counts, _ in world.reference.summary(rows):
        assert " ".join(map(str, [name, *counts])) in section(markup, "regions")
    assert f"Dependency {world.reference.dependency(rows):.1%}" in words(markup)
    assert " ".join(world.model.reduct()) in section(markup, "reduct")
    assert f"defers {world.model.tune().filter('current').select('deferral').fetchall()[0][0]:.1%}" in words(markup)
    for version, _, *flip in world.model.changes().order("version DESC, id, class").fetchall()[:10]:
        assert " ".join(map(str, [version, *flip])) in section(markup, "flips")

    for panel in facts.panels(state, facts.summaries(state)):
        labels = [label for (_, name), label in expected.items() if name == panel.summary.name]
        histogram = np.zeros_like(panel.histogram)
        for region, support, size in labels:
            histogram[NAMES.index(region), min(support * 20 // size, 19) if size else -1] += 1
        assert (panel.histogram == histogram).all()
        assert sorted(NAMES[region - 1] for region in panel.regions) == sorted(region for region, *_ in labels)
        assert np.isfinite(panel.positions).all()


def test_a_map_puts_the_class_on_the_right_and_shows_a_rare_one(db):
    db.execute(
        "CREATE TABLE t AS SELECT range AS id, hash(range) % 100 AS noise, range AS x, range < 30 AS class "
        "FROM range(30000)"
    )
    state = state_of(db.create_model("t", decision="class", relation=Equivalence()))
    rare, _ = facts.panels(state, facts.summaries(state))
    inside, across = rare.regions == 1, rare.positions[:, 0]
    assert inside.sum() == 30 and len(inside) <= facts.MAPPED + 2 * facts.MAPPED_OF_CLASS
    assert across[inside].min() > np.quantile(across, 0.8)
    assert rare.leading == ["x"]


def test_many_classes_and_rows_make_a_small_page_that_says_what_it_leaves_out(db):
    db.execute("CREATE TABLE t AS SELECT range AS id, range % 997 AS x, range % 997 // 5 AS class FROM range(20000)")
    model = db.create_model("t", decision="class", relation=Equivalence())
    markup = without_budget(model)
    assert len(markup) < 600_000
    assert "the 12 largest classes, of 200" in section(markup, "regions") and " 199 40 " in section(markup, "regions")
    assert "a sample of 1,000 objects" in section(markup, "tradeoff")
    assert "Not searched for" in section(markup, "reduct")
    assert "and 192 more" in words(model._repr_html_())


def test_a_tracked_reduct_shows_at_any_size(db, no_charts):
    db.load("t", {"a": [1, 1, 2], "b": [1, 2, 2], "class": list("xyy")})
    model = db.create_model("t", decision="class", relation=Equivalence())
    model.track_reduct("entropy")
    assert re.fullmatch(
        "Tracked reduct 1 of 2 .* b Not needed beside them: a", section(without_budget(model), "reduct")
    )


def test_the_findings_come_before_the_regions(db, written, no_charts):
    db.load("t", {"x": [1.0, 2.0, 3.0], "<i>": [7, 7, 7], "class": list("aba")})
    model = db.create_model("t", decision="class", attributes=["x", "<i>"], relation=Equivalence())
    markup, findings = written(model), model.status().findings
    assert any("<i>" in finding for finding in findings) and "<i>" not in markup
    assert all(" ".join(finding.split()) in section(markup, "findings") for finding in findings)
    assert markup.index('id="findings"') < markup.index('id="regions"')


def test_the_class_opposite_a_positive_one_shows_mirrored_thresholds(db, written, no_charts):
    db.load("t", {"x": list("pq"), "class": [False, True]})
    model = db.create_model("t", decision="class", thresholds=Thresholds(0.9, 0.4))
    assert "true 1 1 0 1 100.0% 0.9 0.4 false 1 1 0 1 100.0% 0.6 0.1" in section(written(model), "regions")


def test_a_rare_class_that_is_never_caught_stands_out(db, written, no_charts):
    db.execute("CREATE TABLE t AS SELECT range AS id, range % 17 AS x, range < 17 AS fraud FROM range(2050)")
    model = db.create_model("t", decision="fraud", relation=Equivalence(), thresholds=Thresholds(0.8, 0.2))
    markup = written(model)
    assert 'catches 0 of 17 members of class "true"' in section(markup, "findings")
    assert "errs on 0.8% of the rest. In the class that fares worst, it errs on 100.0%" in section(markup, "tradeoff")
    assert all("Positive class true" in words(each) for each in (markup, model._repr_html_()))
    assert re.findall("fraud = (true|false)", section(markup, "classes")) == ["true", "false"]


def test_each_class_shows_the_thresholds_that_it_uses(db, written, no_charts):
    db.load("t", {"x": list("pqr"), "class": list("abc")})
    own = {"b": Thresholds(0.9, 0.4)}
    model = db.create_model("t", decision="class", thresholds=Thresholds(0.75, 0.25), class_thresholds=own)
    for text in (words(written(model)), words(model._repr_html_())):
        assert "a 1 1 0 2 100.0% 0.75 0.25 b 1 1 0 2 100.0% 0.9 0.4 c" in text
        assert "others for 1 of the 3" in text


@pytest.mark.parametrize("relation", [Equivalence(), Dominance()])
@pytest.mark.parametrize(
    ("rows", "cls", "kind"), [(0, "NULL", "INTEGER"), (3, "NULL", "BOOLEAN"), (1, "1", "INTEGER"), (0, "1", "BOOLEAN")]
)
def test_a_model_with_next_to_nothing_has_a_page(db, written, relation, rows, cls, kind):
    db.execute(f"CREATE TABLE t AS SELECT range AS id, NULL::INT AS x, {cls}::{kind} AS class FROM range({rows})")
    model = db.create_model("t", decision="class", relation=relation)
    text = words(written(model))
    assert f"Objects {rows} " in text and ("no objects yet" in text) == (rows == 0)
    assert not re.search(r"\b(nan|None)\b", text)
    assert f"{rows} objects" in words(model._repr_html_())


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, no_charts):
    path, database = tmp_path / "report.html", tmp_path / "t.duckdb"
    with rsdb.connect(database) as db:
        hostile_model(db)
    with rsdb.connect(database, read_only=True) as db:
        model = db.model("<script>t")
        path.write_text("before")
        for bad, reason in [(database, "the database itself"), (tmp_path / "no" / "r", "Cannot write"), (3, "path")]:
            with pytest.raises(rsdb.Error, match=reason):
                model.report(bad)
        with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
            broken.setattr(charts, "plane", lambda _: 1 / 0)
            model.report(path)
        assert (path.read_text(), sorted(tmp_path.iterdir())) == ("before", [path, database])
        model.report(path)
        assert path.read_text(encoding="utf-8").rstrip().endswith("</html>")


def test_the_users_plot_settings_are_neither_used_nor_changed():
    classes = [facts.ClassSummary("a", 1, 1, 0, 0, 1.0, Thresholds())]
    plain = charts.regions(classes)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert charts.regions(classes) == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_a_notebook_shows_text_as_text_and_a_lost_model_as_a_message(db):
    model = hostile_model(db)
    model.configure(thresholds=Thresholds(0.75, 0.25))
    card = model._repr_html_()
    assert all(name in words(card) for name in [*HOSTILE, "60 objects", "Neighborhood(radius=0.03)", "alpha 0.75"])
    assert not re.search("<(script|img)", card)
    db.drop_model(model.name)
    assert 'no model "<script>t"' in words(model._repr_html_())


INSPECTOR = """<iframe width="{width}" height="900" srcdoc="{page}" onload="
    const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const links = all('*').flatMap(each => [...each.attributes]).filter(each => /href|src/.test(each.name));
    document.body.textContent = JSON.stringify({{
        injected: all('script, img, i, u').length,
        cells: all('#regions td.name').map(cell => cell.textContent),
        labels: all('#regions svg text').map(label => label.textContent),
        charts: all('figure > svg').map(chart => chart.getBoundingClientRect().height),
        outside: links.map(link => link.value).filter(link => !/^(#|data:image)/.test(link)),
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    }})"></iframe>"""


def in_browser(folder, markup, width):
    """What a browser made of a page, measured by a script in a page around it."""
    (folder / "inspector.html").write_text(
        INSPECTOR.format(page=html.escape(markup), width=width), encoding="utf-8-sig"
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + (" no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else "")
    command = [shutil.which("chromium"), *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder}/profile"]
    shown = subprocess.run([*command, (folder / "inspector.html").as_uri()], capture_output=True, timeout=120)
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown.stdout.decode(), re.DOTALL)[1]))


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium")
def test_a_browser_shows_every_chart_and_runs_nothing(db, written, tmp_path):
    markup = written(hostile_model(db))
    for width in (1200, 380):
        seen = in_browser(tmp_path, markup, width)
        assert (seen["injected"], seen["outside"], seen["overflow"]) == (0, [], 0)
        assert seen["cells"] == sorted(HOSTILE)
        assert {name for name in HOSTILE if len(name) <= 18} <= set(seen["labels"])
        assert len(seen["charts"]) == 1 + 2 * len(HOSTILE) + 1 and min(seen["charts"]) > 80
