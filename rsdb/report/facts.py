"""Reads the figures of a report from a model. Their size does not grow with the number of rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rsdb.db import arrow
from rsdb.report.projection import Projector
from rsdb.report.spelling import as_call, rounded
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.state import counts, granules, views
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import NAMES, Regions, as_seen

BINS = 20
MAPPED = 2_000  # The objects that a map samples.
MAPPED_OF_CLASS = 100  # It adds this many of each class, so that a rare class shows.
LAST_VERSIONS, LAST_FLIPS = 10, 10


class ClassSummary(NamedTuple):
    """A row of the summary view, and the thresholds that its class uses."""

    name: str
    members: int
    pos: int
    bnd: int
    neg: int
    accuracy: float | None
    thresholds: Thresholds


class Panel(NamedTuple):
    """The data of one class's histogram and map."""

    summary: ClassSummary
    histogram: np.ndarray  # [region, bin]; the last bin holds the objects with no probability.
    positions: np.ndarray  # [sampled object, 2]
    regions: np.ndarray
    leading: list[str]  # The attributes that weigh most from left to right.


def summaries(state: ModelState) -> list[ClassSummary]:
    """Return the classes in their usual order, except that the positive class comes first."""
    definition, rows = state.definition, state.session.rows(t"FROM {views.unguarded(state, 'summary')}")
    rows.sort(key=lambda row: not definition.is_positive(row[0]))
    return [ClassSummary._make([*row, definition.thresholds_of(row[0])]) for row in rows]


def largest(classes: Sequence[ClassSummary], most: int, definition: Definition) -> list[ClassSummary]:
    """Return the largest classes, in order. Unions are picked at even steps instead, as the largest say the least."""
    if definition.relation.targets.is_ordered and len(classes) > most:
        chosen = np.linspace(0, len(classes) - 1, most + 2).round().astype(int)[1:-1]
    else:
        chosen = np.argsort([-each.members for each in classes], kind="stable")[:most]
    return [classes[number] for number in np.unique(chosen)]


def settings(definition: Definition, classes: Sequence[ClassSummary]) -> dict[str, str]:
    """Return the text of each setting that heads the page."""
    thresholds = definition.thresholds
    shown = {
        "Relation": as_call(definition.relation, rounded),
        "Thresholds": f"alpha {float(thresholds.alpha):.4g}, beta {float(thresholds.beta):.4g}",
    }
    if others := sum(
        (each.thresholds.alpha, each.thresholds.beta) != (thresholds.alpha, thresholds.beta) for each in classes
    ):
        shown["Thresholds"] += f", with others for {others:,} of the {len(classes):,} below"
    if definition.positive_class is not None:
        shown["Positive class"] = definition.positive_class
    return shown | ({"Window": as_call(definition.window)} if definition.window else {})


def panels(state: ModelState, shown: Sequence[ClassSummary]) -> list[Panel]:
    """Count all objects by probability, and map a sample of them, for each of the classes."""
    if not (shown and state.totals.objects):
        return []
    session, definition, names = state.session, state.definition, [each.name for each in shown]
    histograms = np.zeros((len(shown), len(NAMES), BINS + 1), np.int64)
    parts = {"regions": views.unguarded(state, "regions"), "names": names, "bins": BINS}
    for name, region, bin, objects in session.rows("report/probabilities", **parts):
        histograms[names.index(name), NAMES.index(region), bin] = objects

    classes = Classes(definition, state.totals.classes)
    every_target = definition.relation.targets.of(classes.present)
    by_name = {target.name: target for target in every_target}
    targets = [by_name[name] for name in names]
    codes = [classes.code_at[target.class_index] for target in targets]
    sample = session.arrow(
        "report/sample", objects=state.table("objects"), size=MAPPED, classes=codes, of_class=MAPPED_OF_CLASS
    )
    ids, class_indexes = arrow.to_numpy(sample["granule"]), classes.index_of_code[arrow.to_numpy(sample["class"])]
    sampled = granules.read_by_id(state, np.unique(ids))
    rows = sampled.rows_of(ids)
    regions = Regions(definition, classes.present, counts.read(state, sampled, classes).cones, len(sampled))
    projector = Projector(definition.space.comparable(sampled.points)[rows], definition.attributes)

    result, labelled = [], class_indexes > 0
    for summary, target, histogram in zip(shown, targets, histograms, strict=True):
        region = as_seen(regions.at(rows, np.full(len(rows), every_target.index(target))).region, labelled)
        members = (class_indexes >= target.first) & (class_indexes <= target.last)
        positions, leading = projector.towards(members, labelled)
        result.append(Panel(summary, histogram, positions, region, leading))
    return result


def flips(state: ModelState) -> dict[str, list[tuple[Any, ...]]]:
    """Return the number of flips in each of the last versions that had any, and the latest flips themselves."""
    session, changes = state.session, views.unguarded(state, "changes")
    return {
        "versions": session.rows("report/flips_by_version", changes=changes, most=LAST_VERSIONS),
        "flips": session.rows(
            t"""SELECT version, id::VARCHAR AS key, class, old_region, new_region FROM {changes}
            ORDER BY version DESC, id ASC, class ASC LIMIT {LAST_FLIPS}"""
        ),
    }
