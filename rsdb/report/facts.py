"""What a report reads from one snapshot of a model. None of it grows with the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rsdb.db import arrow
from rsdb.db.sql_text import Sql
from rsdb.report.projection import Projector
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.state import granules, views
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import NAMES, Regions, as_seen

CLASSES_ON_CARD = 8
BINS = 20
MAPPED = 2_000
MAPPED_OF_CLASS = 100  # So that a rare class shows.
LAST_VERSIONS, LAST_FLIPS = 10, 10


class Summary(NamedTuple):
    name: str
    members: int
    pos: int
    bnd: int
    neg: int
    accuracy: float | None


class Panel(NamedTuple):
    """One class, close up."""

    summary: Summary
    thresholds: Thresholds
    histogram: np.ndarray  # [region, bin]; the last bin holds the objects with no probability.
    places: np.ndarray  # [sampled object, 2]
    regions: np.ndarray
    leading: list[str]  # The attributes that weigh most from left to right.


def summaries(state: ModelState) -> list[Summary]:
    rows = state.session.rows("tables/select", columns=Sql("*"), source=views.unguarded(state, "summary"))
    return [Summary(*row) for row in rows]


def largest(classes: Sequence[Summary], most: int, definition: Definition) -> list[Summary]:
    """The largest classes, in their order. The largest unions say least, so those are picked at even steps."""
    if definition.relation.targets.is_ordered and len(classes) > most:
        chosen = np.linspace(0, len(classes) - 1, most + 2).round().astype(int)[1:-1]
    else:
        chosen = np.argsort([-each.members for each in classes], kind="stable")[:most]
    return [classes[number] for number in np.unique(chosen)]


def settings(definition: Definition) -> dict[str, str]:
    def spelt(setting: object, fields: dict[str, Any]) -> str:
        given = (
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}" for key, value in fields.items()
        )
        return f"{type(setting).__name__}({', '.join(given)})"

    relation, window, thresholds = definition.relation, definition.window, definition.thresholds
    defaults = vars(type(relation)())
    own = {key: value for key, value in vars(relation).items() if value != defaults[key] or key == "radius"}
    others = f"; {len(definition.class_thresholds)} classes have their own" if definition.class_thresholds else ""
    shown = {
        "Relation": spelt(relation, own),
        "Thresholds": f"alpha {float(thresholds.alpha):.4g}, beta {float(thresholds.beta):.4g}{others}",
    }
    return shown | ({"Window": spelt(window, {k: v for k, v in vars(window).items() if v})} if window else {})


def card(state: ModelState) -> dict[str, Any]:
    """The little that a notebook shows."""
    classes = summaries(state)
    shown = largest(classes, CLASSES_ON_CARD, state.definition)
    counts = {"objects": state.totals.objects, "version": state.version, "more": len(classes) - len(shown)}
    return {"settings": settings(state.definition), "classes": shown, **counts}


def panels(state: ModelState, shown: Sequence[Summary]) -> list[Panel]:
    if not (shown and state.totals.objects):
        return []
    session, definition, names = state.session, state.definition, [each.name for each in shown]
    histograms = np.zeros((len(shown), len(NAMES), BINS + 1), np.int64)
    parts = {"regions": views.unguarded(state, "regions"), "names": names, "bins": BINS}
    for name, region, bin, objects in session.rows("report/probabilities", **parts):
        histograms[names.index(name), NAMES.index(region), bin] = objects

    classes = Classes(definition, state.totals.classes)
    every_target = definition.relation.targets.of(classes.present)
    targets = [target for target in every_target if target.name in names]
    codes = [classes.code_at[target.class_index] for target in targets]
    sample = session.arrow(
        "report/sample", objects=state.table("objects"), size=MAPPED, classes=codes, of_class=MAPPED_OF_CLASS
    )
    ids, places = arrow.to_numpy(sample["granule"]), classes.index_of_code[arrow.to_numpy(sample["class"])]
    homes = granules.read_by_id(state, np.unique(ids))
    rows = homes.rows_of(ids)
    regions = Regions(definition, classes.present, granules.read_counts(state, homes, classes)[1], len(homes))
    projector = Projector(definition.space.comparable(homes.points)[rows], definition.attributes)

    result = []
    for summary, target, histogram in zip(shown, targets, histograms, strict=True):
        region = as_seen(regions.at(rows, np.full(len(rows), every_target.index(target))).region, places > 0)
        spots, leading = projector.towards((places >= target.first) & (places <= target.last), places > 0)
        result.append(Panel(summary, definition.thresholds_of(target.name), histogram, spots, region, leading))
    return result


def flips(state: ModelState) -> dict[str, list[tuple[Any, ...]]]:
    """The flips of the last versions that had any, counted; and the very last, one by one."""
    session, changes = state.session, views.unguarded(state, "changes")
    return {
        "versions": session.rows("report/flips_by_version", changes=changes, most=LAST_VERSIONS),
        "flips": session.rows("report/last_flips", changes=changes, most=LAST_FLIPS),
    }
