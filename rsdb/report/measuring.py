"""Measures a model's status from its table and its counts."""

import os
from collections.abc import Iterable
from fractions import Fraction
from string.templatelib import Template
from typing import Any

from rsdb.db import tables
from rsdb.db.sql_text import Sql, joined, render
from rsdb.errors import UnfitError
from rsdb.relations import Attribute
from rsdb.report.findings import findings
from rsdb.report.spelling import as_call
from rsdb.report.status import ColumnStatus, Status
from rsdb.settings import types, values
from rsdb.settings.definition import Definition
from rsdb.state import catalog, naming, views
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import FreshnessCheck

_SAMPLE = 10_000  # So many rows decide whether text looks numeric.
_FEWEST_NUMBERS = 10  # Fewer distinct ones are more likely codes than measurements.


def measure_status(state: ModelState) -> Status:
    definition, check, problem = state.definition, FreshnessCheck(state), None
    try:
        fresh = check.is_fresh
        if not fresh:
            check.validate()
        present = {column.name: column.type for column in check.table.columns}
    except UnfitError as error:
        fresh, problem, present = False, str(error), definition.watched
    parts = list(catalog.layouts(state.session))
    counts = joined(t"(SELECT count(*) FROM {state.table(part)})" for part in parts)
    files = [state.session.path, f"{state.session.path}.wal"] if state.session.path else []
    status = Status(
        model=definition.name,
        table=definition.table if definition.schema == "main" else f"{definition.schema}.{definition.table}",
        fresh=fresh,
        problem=problem,
        version=state.version,
        relation=as_call(definition.relation),
        thresholds=as_call(definition.thresholds),
        positive=definition.positive_class,
        class_thresholds={target: as_call(definition.thresholds_of(target)) for target in naming.targets(state)},
        min_neighbors=definition.min_neighbors,
        window=as_call(definition.window) if definition.window else None,
        columns=_roles(definition, present),
        stored_rows=dict(zip(parts, state.session.rows(t"SELECT {counts}")[0], strict=True)),
        file_bytes=sum(os.path.getsize(file) for file in files if os.path.exists(file)) if files else None,
    )
    if fresh:
        _measure_objects(state, status)
        _measure_columns(state, status)
        status.findings = list(findings(state, status))
    else:
        status.findings = [problem or views.stale_message(definition.name)]
    return status


def _roles(definition: Definition, present: dict[str, str]) -> list[ColumnStatus]:
    roles = dict(definition.ignored) | ({definition.order.name: "order"} if definition.order else {})
    roles |= {definition.key.name: "key", definition.decision.name: "decision"}
    roles |= {column.name: "nominal" if column.nominal else "numeric" for column in definition.columns}
    roles = {column.lower(): role for column, role in roles.items()}
    return [ColumnStatus(column, kind, roles.get(column.lower(), "added later")) for column, kind in present.items()]


def _measure_objects(state: ModelState, status: Status) -> None:
    totals = state.totals
    status.rows, status.objects, status.pairs = totals.rows, totals.objects, totals.pairs
    status.stores_pairs = totals.stores_memberships and not state.definition.relation.partitions
    status.classes = {entry.text: entry.members for entry in totals.classes}
    status.unlabelled = totals.objects - sum(status.classes.values())
    if totals.objects:
        status.alone, status.median_size = state.session.rows("status/sizes", counts=state.table("counts"))[0]


def _measure_columns(state: ModelState, status: Status) -> None:
    definition, by_name = state.definition, {column.name.lower(): column for column in status.columns}
    is_scaled = definition.relation.measures_distance and definition.scale == "minmax"
    reads = [values.text(c) if c.nominal else values.exact(c) for c in definition.columns]
    # Hashes tell a constant column sooner than text does, and whatever its collation.
    compared = [t"hash(encode({r}))" if c.nominal else r for c, r in zip(definition.columns, reads, strict=True)]
    present = _each(state, (t"count({read})" for read in reads))
    ends = _each(state, (t"{Sql(end)}({value})::VARCHAR" for value in compared for end in ("min", "max")))
    outgrown, gappy = [], []
    for column, read, count, low, high in zip(definition.columns, reads, present, ends[::2], ends[1::2], strict=True):
        shown = by_name[column.name.lower()]
        shown.missing = state.totals.rows - count
        shown.is_constant = count > 0 and not shown.missing and low == high
        gappy += [t"({read} IS NULL)::INTEGER"] if shown.missing else []
        if is_scaled and column.low is not None and column.high is not None:
            shown.scale = _shown(state, column, column.low), _shown(state, column, column.high)
            if count and (Fraction(low) < Fraction(column.low) or Fraction(high) > Fraction(column.high)):
                outgrown.append(column)
    for column, count in zip(outgrown, _each(state, map(_count_outside, outgrown)), strict=True):
        by_name[column.name.lower()].outside = count
    half = len(definition.columns) // 2
    tally = [t"count(*) FILTER (list_sum([{joined(gappy)}]) > {half})"] if len(gappy) > half else []
    status.mostly_missing = sum(_each(state, tally))
    _mark_numeric_text(state, status)


def _mark_numeric_text(state: ModelState, status: Status) -> None:
    texts = [c for c in status.columns if c.type == "VARCHAR" and c.role in ("nominal", "identifier")]
    if texts:
        columns = joined(t"{column.name:name}" for column in texts)
        parts = {"source": state.source, "columns": columns, "sample": _SAMPLE, "fewest": _FEWEST_NUMBERS}
        for (number,) in state.session.rows("status/numeric_text", **parts):
            texts[number - 1].looks_numeric = True


def _each(state: ModelState, aggregates: Iterable[Template]) -> list[Any]:
    return tables.aggregate(state.session, state.source, map(render, aggregates))[1:]


def _count_outside(column: Attribute) -> Template:
    low, high = (float(Fraction(end or 0) - values.origin(column)) for end in (column.low, column.high))
    return t"count(*) FILTER ({values.double(column)} NOT BETWEEN {low} AND {high})"


def _shown(state: ModelState, column: Attribute, end: str) -> str:
    """Spell an end of the scale for people. The ends of dates and times are stored in microseconds."""
    number = Fraction(end)
    if not types.is_temporal(column.type):
        return str(number) if number.denominator == 1 else repr(float(number))
    moment = t"to_microseconds({int(number)})" if column.type == "INTERVAL" else t"make_timestamp({int(number)})"
    kind = "TIME" if column.type.startswith("TIME") and "STAMP" not in column.type else column.type
    if kind in ("DATE", "TIME"):
        moment = t"{moment}::{Sql(kind)}"
    return state.session.rows(t"SELECT {moment}::VARCHAR")[0][0]
