"""Checking a model against a fresh computation on its table's rows. Nothing is written."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import Sql
from rsdb.db.tables import Table
from rsdb.errors import VerificationError, listed
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search_all
from rsdb.kernels.tally import Tally
from rsdb.maintenance import encoding, row_images
from rsdb.maintenance.delta import ABSENT
from rsdb.maintenance.windows import duration_sql
from rsdb.settings.predicate import predicate
from rsdb.state import counts, granules, labels, memberships, targets
from rsdb.state.classes import Classes
from rsdb.state.counts import Counts
from rsdb.state.labels import Labels
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions
lazy from rsdb.reducts import tracking

_COMPARISONS_IN_SQL = 20_000_000  # The SQL definition is slow, so on a large model it checks a sample.


def verify(state: ModelState, table: Table) -> None:
    if differences := list(_differences(state, table)):
        raise VerificationError(
            f'Model "{state.definition.name}" differs from a fresh computation:\n'
            + "".join(f"- {difference}\n" for difference in differences)
            + "Run `rsdb rebuild` to compute it afresh."
        )


def _differences(state: ModelState, table: Table) -> Iterator[str]:
    rows, everything = row_images.every_row(state, table), granules.read_all(state)
    keys, refuse = rows["id"], encoding.refusal(state, rows["id"])
    classes, class_indexes = encoding.classes(state, rows["new_class"], refuse)
    points = encoding.points(state, rows, refuse, learn=False)
    inside, ids = _in_window(state, rows), arrow.to_numpy(rows["old_granule"])

    wrong = arrow.to_numpy(rows["new_hash"], ABSENT) != arrow.to_numpy(rows["old_hash"], ABSENT)
    wrong |= inside != np.isin(ids, everything.ids)
    objects = np.flatnonzero(inside & ~wrong)
    homes = everything.rows_of(ids[objects])
    wrong[objects] = (points[objects].view(np.uint64) != everything.points[homes].view(np.uint64)).any(axis=1)
    wrong[objects] |= classes.code_at[class_indexes[objects]] != arrow.to_numpy(rows["old_class"])[objects]
    if wrong.any():
        yield f"the stored objects are wrong for the keys {listed(arrow.take(keys, np.flatnonzero(wrong)))}"
        return

    members = Tally.of(homes, class_indexes[objects])
    cones, pairs = _recount(state, everything, members)
    classes = classes.changed_by(np.bincount(members.columns, members.counts, len(classes.code_at)) - classes.members)
    found = Counts(members, tuple(cones))
    regions = Labels.computed(
        Regions(state.definition, classes.present, cones, len(everything)), np.ones(len(everything), bool)
    )
    expected = counts.as_rows(everything.ids, found, regions.by_cone(), classes)
    if strays := _unlike(state, counts.summed_sql(state), expected):
        yield f"the counts or regions are wrong for the keys {strays}"
    if pairs is not None:
        expected = arrow.table(granule=everything.ids[pairs[:, 0]], neighbor=everything.ids[pairs[:, 1]])
        if strays := _unlike(state, memberships.living_sql(state), expected):
            yield f"the memberships are wrong for the keys {strays}"
    totals, stored_targets = state.totals, state.session.rows(t"FROM {state.table('targets')} ORDER BY rank ASC")
    if stored_targets != targets.as_rows(regions.regions, classes) or totals.classes != classes.to_keep():
        yield "the stored classes are wrong"
    by_region = regions.totals(members)
    recounted = replace(
        totals,
        rows=len(rows),
        objects=len(objects),
        granules=len(granules.of_points(points[objects])[0]),
        pairs=found.pairs(len(everything)),
        regions=labels.summary_rows(regions.regions, classes, by_region.objects),
        certain=by_region.certain,
        without_evidence=by_region.without_evidence,
    )
    if totals != recounted:
        yield "the stored totals are wrong"
    yield from _against_definition(state, arrow.take(keys, objects), cones[0], homes, classes)
    if totals.reduct:
        yield from tracking.differences(state)


def _in_window(state: ModelState, rows: pa.Table) -> np.ndarray:
    definition, inside = state.definition, arrow.to_numpy(rows["new_hash"], ABSENT) != ABSENT
    if definition.window is None:
        return inside
    given = arrow.table(ordinal=np.arange(len(rows)), id=rows["id"], position=rows["position"])
    position = t"position::{definition.position_type}"
    if definition.window.rows:
        found = t"ORDER BY {position} DESC, id::{definition.key_type} DESC LIMIT {definition.window.rows}"
    else:
        found = t"QUALIFY {position} > max({position}) OVER () - {duration_sql(definition)}"
    (ordinals,) = state.session.arrays(t"SELECT ordinal FROM {given} {found}")
    return inside & np.isin(np.arange(len(rows)), ordinals)


def _recount(state: ModelState, everything: granules.Granules, members: Tally) -> tuple[list[Tally], np.ndarray | None]:
    space = state.definition.space
    if space.relation.partitions:
        return [members], None
    points, stored = space.comparable(everything.points), state.totals.stores_memberships
    room = state.definition.max_stored_pairs if stored else 0
    cones, pairs = search_all(space.rule, PointSet(space.rule.transform(points)), members, room)
    return cones, pairs if stored else None


def _unlike(state: ModelState, stored: Sql, expected: pa.Table) -> str | None:
    """Return the keys in whose granules a stored table differs from what is expected, if it does at all."""
    parts = {"stored": stored, "expected": expected, "objects": state.table("objects")}
    found = state.session.rows("verify/table", **parts)
    return listed(key for (key,) in found) if found else None


def _against_definition(
    state: ModelState, keys: pa.ChunkedArray, neighbors: Tally, homes: np.ndarray, classes: Classes
) -> Iterator[str]:
    """Count some objects' neighbours in SQL, from the user's columns, sharing no code with the kernels."""
    if len(keys) == 0:
        return
    definition = state.definition
    size = min(len(keys), _COMPARISONS_IN_SQL // (len(keys) * len(definition.attributes)) + 1)
    sample = np.random.default_rng(state.version).choice(len(keys), size, replace=False)
    columns, related = predicate(definition.space)
    found = state.session.arrow(
        "verify/neighbors",
        sample=arrow.table(id=arrow.take(keys, sample), ordinal=np.arange(size)),
        source=state.source,
        objects=state.table("objects"),
        key=definition.key_sql,
        key_type=definition.key_type,
        columns=columns,
        related=related,
    )
    ordinals, codes, sizes = map(arrow.to_numpy, found.columns)
    difference = Tally.of(ordinals, classes.index_of_code[codes], sizes) - neighbors.take(homes[sample])
    if len(difference):
        strays = arrow.take(keys, sample[difference.occupied()])
        yield f"the relation's SQL gives other neighbours for the keys {listed(strays)}"
