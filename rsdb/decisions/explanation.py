"""Why one row got its answer: the objects that it was judged on, and their counts against the thresholds."""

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
from rsdb.settings.points import Space
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions
from rsdb.state.results import regions_table

_SIDES = ("", "above", "below", "both")  # By the cones that an object is in, as bits.
_SHOWN_NEIGHBORS, _SHOWN_ATTRIBUTES, _SHOWN_CLASSES = 12, 4, 12


@dataclass(frozen=True, repr=False)
class Explanation:
    """A row of `decide` with what lies behind it. It prints as a short account."""

    decision: str | None
    probability: float | None
    size: int
    reason: str
    widened: bool
    unseen: list[str]
    """The attributes whose category no labelled object has, where the row was deferred for that."""
    counts: DuckDBPyRelation = field(compare=False)
    """`class, region, probability, support, size, alpha, beta`."""
    neighbors: DuckDBPyRelation = field(compare=False)
    """`id, class, distance, differs`, nearest first; under dominance, `side` in place of `distance`."""

    @property
    def headline(self) -> str:
        verdict = f"Decided: {self.decision}" if self.reason == "decided" else f"Deferred ({self.reason})"
        if self.unseen:
            return f"{verdict}: no labelled object has this row's {listed(self.unseen)}."
        if self.size == 0:
            return f"{verdict}: no labelled object is related to this row."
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


def explain(state: ModelState, row: Granules, min_neighbors: int, is_labelled: bool) -> Explanation:
    definition, classes, session = state.definition, Classes.of(state), state.session
    space, first = definition.space, np.zeros(1, np.int64)
    found, labelled = evidence.gather(state, row, min_neighbors)
    keys = pa.chunked_array([arrow.from_numpy(first)])
    verdict = verdicts.judge(definition, classes.present, found, is_labelled).table(keys, classes.present)
    _, decision, probability, size, reason, widened = verdict.to_pylist()[0].values()

    regions = Regions(definition, classes.present, found.cones, 1)
    targets = np.arange(len(regions.targets))
    counts = regions_table(keys, np.array([is_labelled]), regions, 0 * targets, targets).drop_columns("id")
    for end in ("alpha", "beta"):
        values = np.array([getattr(own, end) for own in regions.thresholds], float)
        counts = counts.append_column(end, arrow.from_numpy(values))

    nominal = [attribute.name for attribute in space.attributes if attribute.nominal]
    strange = evidence.unseen(space, row.points, labelled)[0] & found.stranded[0]
    neighbors = session.arrow(
        "decisions/neighbors",
        objects=state.table("objects"),
        near=_near(space, row.points, labelled, size if widened else None),
        classes=arrow.table(code=classes.code_at[1:], name=arrow.from_texts([c.text for c in classes.entries])),
        measure=Sql("side" if space.relation.targets.is_ordered else "distance"),
        attributes=[attribute.name for attribute in space.attributes],
    )
    return Explanation(
        decision,
        probability,
        size,
        reason,
        bool(widened),
        [name for name, is_unseen in zip(nominal, strange, strict=True) if is_unseen],
        session.as_relation(counts),
        session.as_relation(neighbors),
    )


def _near(space: Space, point: np.ndarray, labelled: Labelled, nearest: int | None) -> pa.Table:
    """The granules of the point's neighbours, or else of so many `nearest` objects."""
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
    """[attribute, source] and the distances. Where numbers are only compared, any difference is a gap of 1."""
    metric = evidence.nearness(space)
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
