"""Taking a model's status from its table and its counts."""

import os
from collections.abc import Iterable
from dataclasses import fields
from fractions import Fraction
from typing import Any

from rsdb.definition import types, values
from rsdb.definition.definition import Definition
from rsdb.errors import UnfitError
from rsdb.maintenance.freshness import Glance
from rsdb.relations import Attribute
from rsdb.state import catalog, views
from rsdb.state.store import Store
from rsdb.status.findings import findings
from rsdb.status.summary import ColumnStatus, Status
from rsdb.storage import tables
from rsdb.storage.quoting import Sql, joined, literal, name

_SAMPLE = 10_000  # Rows, by which text is judged to look numeric.
_FEWEST_NUMBERS = 10  # Fewer distinct ones are more likely codes than measurements.


def survey(store: Store) -> Status:
    definition, glance, problem = store.definition, Glance(store), None
    try:
        fresh = glance.is_fresh
        if not fresh:
            glance.vet()
        present = {column.name: column.type for column in glance.table.columns}
    except UnfitError as error:
        fresh, problem, present = False, str(error), definition.watched
    parts = list(catalog.layouts(store.session))
    counts = joined(f"(SELECT count(*) FROM {store.table(part)})" for part in parts)
    files = [store.session.path, f"{store.session.path}.wal"] if store.session.path else []
    status = Status(
        model=definition.name,
        table=definition.table if definition.schema == "main" else f"{definition.schema}.{definition.table}",
        fresh=fresh,
        problem=problem,
        version=store.version,
        relation=_as_written(definition.relation, always="radius"),
        thresholds=_as_written(definition.thresholds, always="alpha beta"),
        window=_as_written(definition.window) if definition.window else None,
        columns=_roles(definition, present),
        stored_rows=dict(zip(parts, store.session.rows("status/values", values=counts)[0], strict=True)),
        file_bytes=sum(os.path.getsize(file) for file in files if os.path.exists(file)) if files else None,
    )
    if fresh:
        _measure_objects(store, status)
        _measure_columns(store, status)
        status.findings = list(findings(status, definition))
    else:
        status.findings = [problem or views.stale_message(definition.name)]
    return status


def _as_written(settings: Any, always: str = "") -> str:
    """As a user would write it, leaving out what is at its default."""
    given = {field.name: (getattr(settings, field.name), field.default) for field in fields(settings) if field.repr}
    shown = [
        f"{setting}={value!r}"
        for setting, (value, default) in given.items()
        if setting in always.split() or value not in (default, {}, ())
    ]
    return f"{type(settings).__name__}({', '.join(shown)})"


def _roles(definition: Definition, present: dict[str, str]) -> list[ColumnStatus]:
    roles = definition.ignored | ({definition.order.name: "order"} if definition.order else {})
    roles |= {definition.key.name: "key", definition.decision.name: "decision"}
    roles |= {column.name: "nominal" if column.nominal else "numeric" for column in definition.columns}
    roles = {column.lower(): role for column, role in roles.items()}
    return [ColumnStatus(column, kind, roles.get(column.lower(), "added later")) for column, kind in present.items()]


def _measure_objects(store: Store, status: Status) -> None:
    totals = store.totals
    status.rows, status.objects, status.pairs = totals.rows, totals.objects, totals.pairs
    status.stores_pairs = totals.stores_memberships and not store.definition.relation.partitions
    status.classes = {entry.text: entry.members for entry in totals.classes}
    status.unlabelled = totals.objects - sum(status.classes.values())
    if totals.objects:
        status.alone, status.median_size = store.session.rows("status/sizes", counts=store.table("counts"))[0]


def _measure_columns(store: Store, status: Status) -> None:
    definition, by_name = store.definition, {column.name.lower(): column for column in status.columns}
    is_scaled = definition.relation.measures_distance and definition.scale == "minmax"
    reads = [values.text(c) if c.nominal else values.exact(c) for c in definition.columns]
    # Hashes tell a constant column sooner than text does, and whatever its collation.
    compared = [f"hash(encode({r}))" if c.nominal else r for c, r in zip(definition.columns, reads, strict=True)]
    present = _each(store, (f"count({read})" for read in reads))
    ends = _each(store, (f"{end}({value})::VARCHAR" for value in compared for end in ("min", "max")))
    outgrown, gappy = [], []
    for column, read, count, low, high in zip(definition.columns, reads, present, ends[::2], ends[1::2], strict=True):
        shown = by_name[column.name.lower()]
        shown.missing = store.totals.rows - count
        shown.is_constant = count > 0 and not shown.missing and low == high
        gappy += [f"({read} IS NULL)::INTEGER"] if shown.missing else []
        if is_scaled and column.low is not None and column.high is not None:
            shown.scale = _shown(store, column, column.low), _shown(store, column, column.high)
            if count and (Fraction(low) < Fraction(column.low) or Fraction(high) > Fraction(column.high)):
                outgrown.append(column)
    for column, count in zip(outgrown, _each(store, map(_count_outside, outgrown)), strict=True):
        by_name[column.name.lower()].outside = count
    half = len(definition.columns) // 2
    tally = [f"count(*) FILTER (list_sum([{joined(gappy)}]) > {half})"] if len(gappy) > half else []
    status.mostly_missing = sum(_each(store, tally))
    _mark_numeric_text(store, status)


def _mark_numeric_text(store: Store, status: Status) -> None:
    texts = [c for c in status.columns if c.type == "VARCHAR" and c.role in ("nominal", "identifier")]
    if texts:
        columns = joined(name(column.name) for column in texts)
        parts = {"source": store.source, "columns": columns, "sample": _SAMPLE, "fewest": _FEWEST_NUMBERS}
        for (number,) in store.session.rows("status/numeric_text", **parts):
            texts[number - 1].looks_numeric = True


def _each(store: Store, aggregates: Iterable[str]) -> list[Any]:
    return tables.aggregate(store.session, store.source, aggregates)[1:]


def _count_outside(column: Attribute) -> Sql:
    low, high = (literal(float(Fraction(end or 0) - values.origin(column))) for end in (column.low, column.high))
    return Sql(f"count(*) FILTER ({values.double(column)} NOT BETWEEN {low} AND {high})")


def _shown(store: Store, column: Attribute, end: str) -> str:
    """An end of the scale, which for dates and times is kept in microseconds."""
    number = Fraction(end)
    if not types.is_temporal(column.type):
        return str(number) if number.denominator == 1 else repr(float(number))
    moment = f"to_microseconds({int(number)})" if column.type == "INTERVAL" else f"make_timestamp({int(number)})"
    kind = "TIME" if column.type.startswith("TIME") and "STAMP" not in column.type else column.type
    cast = f"::{kind}" if kind in ("DATE", "TIME") else ""
    return store.session.rows("status/values", values=Sql(f"{moment}{cast}::VARCHAR"))[0][0]
