"""Explains one row's decision: the objects that it was judged on, and their counts against the thresholds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyRelation

from rsdb.db import arrow
from rsdb.db.sql_text import Sql
from rsdb.decisions import evidence, verdicts
from rsdb.decisions.evidence import Labelled
from rsdb.errors import listed
from rsdb.escaping import printable
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.settings import scale
from rsdb.settings.points import Space
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions

_SIDES = ("", "above", "below", "both")  # The index has one bit for each cone that an object is in.
_SHOWN_NEIGHBORS, _SHOWN_ATTRIBUTES, _SHOWN_CLASSES = 12, 4, 12


@dataclass(frozen=True, repr=False)
class Explanation:
    """Holds one row of `decide`, and the evidence behind it. It prints as a short account."""

    decision: str | None
    probability: float | None
    size: int
    reason: str
    widened: bool
    unseen: list[str]
    """The attributes whose category no labelled object has, where the row was deferred for that."""
    cause: str | None
    """Why the row has no evidence, if it has none."""
    counts: DuckDBPyRelation = field(compare=False)
    """`class, region, probability, support, size, alpha, beta`."""
    neighbors: DuckDBPyRelation = field(compare=False)
    """`id, class, distance, differs`, nearest first; under dominance, `side` in place of `distance`."""

    @property
    def headline(self) -> str:
        verdict = f"Decided: {self.decision}" if self.reason == "decided" else f"Deferred ({self.reason})"
        if self.cause:
            return f"{verdict}: {self.cause}."
        noun = "nearest labelled object" if self.widened else "labelled neighbour"
        note = ", as its neighbourhood holds too few" if self.widened else ""
        return f"{verdict}, on its {self.size:,} {noun}{'s' * (self.size != 1)}{note}."

    def __repr__(self) -> str:
        counts = self.counts.fetchall()
        if len(counts) > _SHOWN_CLASSES:
            counts = sorted(counts, key=lambda row: -row[3])[:_SHOWN_CLASSES]
        tests = [
            (cls, region, f"{support:,} of {size:,}", "" if p is None else f"{p:.3g}", f"{alpha:.3g}", f"{beta:.3g}")
            for cls, region, p, support, size, alpha, beta in counts
        ]
        nearest = [
            (key, cls, f"{where:.3g}" if isinstance(where, float) else where, _first_few(differs))
            for key, cls, where, differs in self.neighbors.limit(_SHOWN_NEIGHBORS).fetchall()
        ]
        more = len(self.neighbors) - len(nearest)
        parts = [
            [self.headline],
            _aligned(("class", "region", "support", "probability", "alpha", "beta"), tests),
            _aligned(self.neighbors.columns, nearest) + [f"and {more:,} more"] * (more > 0),
        ]
        return "\n\n".join("\n".join(map(printable, lines)) for lines in parts if lines)


def explain(state: ModelState, row: Granules, min_neighbors: int | None, is_labelled: bool) -> Explanation:
    definition, classes, session = state.definition, Classes.of(state), state.session
    space, min_neighbors = definition.space, evidence.chosen_min_neighbors(state, min_neighbors)
    found, labelled = evidence.gather(state, row, min_neighbors)
    verdict = verdicts.judge(definition, classes.present, found, is_labelled)
    decision, _, _, size, reason, widened = (each.item() for each in verdict)
    cause, unseen = None, list[str]()
    if found.is_lacking[0] and state.totals.labelled:
        cause, unseen = _objection(state, row.points, labelled, min_neighbors)
    elif reason == verdicts.NO_EVIDENCE:
        cause = "no labelled object is related to this row"

    keys = pa.chunked_array([arrow.from_numpy(np.zeros(1, np.int64))])
    regions = Regions(definition, classes.present, found.cones, 1)
    targets = np.arange(len(regions.targets))
    counts = regions.table(keys, np.array([is_labelled]), 0 * targets, targets).drop_columns("id")
    for end in ("alpha", "beta"):
        values = np.array([getattr(own, end) for own in regions.thresholds], float)
        counts = counts.append_column(end, arrow.from_numpy(values))

    neighbors = session.arrow(
        "decisions/neighbors",
        objects=state.table("objects"),
        near=_near(space, row.points, labelled, size if widened else None),
        classes=arrow.table(code=classes.code_at[1:], name=arrow.from_texts([c.text for c in classes.entries])),
        measure=Sql("side" if space.relation.targets.is_ordered else "distance"),
        attributes=[attribute.name for attribute in space.attributes],
    )
    return Explanation(
        decision=classes.present.get(decision),
        probability=None if cause else verdict.probability.item(),
        size=size,
        reason=verdicts.REASONS[reason],
        widened=widened,
        unseen=unseen,
        cause=cause,
        counts=session.as_relation(counts),
        neighbors=session.as_relation(neighbors),
    )


def _objection(state: ModelState, point: np.ndarray, labelled: Labelled, min_neighbors: int) -> tuple[str, list[str]]:
    """Return the first objection to the row in words, and the attributes in which its category is unseen."""
    space, objections = state.definition.space, evidence.objections_to(state, point, labelled, min_neighbors)
    if objections.has_few_objects:
        count = state.totals.labelled
        return (
            f"the model has {count:,} labelled object{'s' * (count != 1)}, and min_neighbors is {min_neighbors:,}",
            [],
        )
    if objections.is_mostly_missing[0]:
        return f"this row lacks {scale.count_missing(space, point)[0]} of the {len(space.attributes)} attributes", []
    unseen, far = (
        [space.attributes[owner].name for owner in space.owner[mask[0]]]
        for mask in (objections.is_unseen, objections.is_far)
    )
    if unseen:
        return f"no labelled object has this row's {listed(unseen)}", unseen
    return f"this row's {listed(far)} is far outside the range that the model was fitted to", []


def _near(space: Space, point: np.ndarray, labelled: Labelled, nearest: int | None) -> pa.Table:
    """Describe the granules of the point's neighbours, or of its `nearest` objects if that number is given."""
    target, sources = evidence.comparable(space, point, labelled.points)
    gaps, distances = _gaps(space, target, sources)
    sides = np.zeros(len(sources), np.int64)
    if nearest is None:
        for cone in range(space.relation.targets.cones):
            for pairs in related_pairs(
                space.rule, space.rule.transform(target, cone), space.rule.transform(sources, cone)
            ):
                sides[pairs[:, 1]] |= 1 << cone
    else:
        order = np.argsort(distances)
        sides[order[: np.searchsorted(labelled.sizes[order].cumsum(), nearest) + 1]] = 1
    rows = np.flatnonzero(sides)
    gaps = gaps[:, rows].T
    order, differing = np.argsort(-gaps, axis=1, kind="stable"), (gaps > 0).sum(axis=1)
    offsets = arrow.from_numpy(np.append(0, differing.cumsum()))
    differs = arrow.from_numpy(order[np.arange(gaps.shape[1]) < differing[:, None]] + 1)
    return arrow.table(
        granule=labelled.granules.ids[rows],
        distance=distances[rows],
        side=arrow.take(arrow.from_texts(_SIDES), sides[rows]),
        differs=pa.LargeListArray.from_arrays(offsets, differs),
    )


def _gaps(space: Space, target: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gaps as [attribute, source], and the distances. Without a distance, each difference counts 1."""
    metric = evidence.metric(space)
    if not space.relation.measures_distance:
        metric = metric._replace(nominal=np.ones(len(space.attributes), bool))
    x, ys, caps = metric.transform(target, sources)
    gaps = metric.gaps(x, ys.T, caps)[:, 0]
    one_is_missing = (np.isinf(sources) != np.isinf(target)).T
    return np.maximum(gaps[: sources.shape[1]], one_is_missing), metric.lengths(gaps)


def _first_few(names: list[str]) -> str:
    rest = len(names) - _SHOWN_ATTRIBUTES
    return ", ".join(names[:_SHOWN_ATTRIBUTES]) + (f" and {rest:,} more" if rest > 0 else "")


def _aligned(header: Any, rows: list[Any]) -> list[str]:
    cells = [list(map(str, row)) for row in (header, *rows) if rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells]
