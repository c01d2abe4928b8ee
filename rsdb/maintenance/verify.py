"""Checking a model against a fresh computation on its table's rows. Nothing is written."""

from collections.abc import Iterator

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
from rsdb.state import granules, labels
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions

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
    classes, places = encoding.classes(state, rows["new_class"], refuse)
    points = encoding.points(state, rows, refuse, learn=False)
    inside, ids = _in_window(state, rows), arrow.to_numpy(rows["old_granule"])

    wrong = arrow.to_numpy(rows["new_hash"], ABSENT) != arrow.to_numpy(rows["old_hash"], ABSENT)
    wrong |= inside != np.isin(ids, everything.ids)
    objects = np.flatnonzero(inside & ~wrong)
    homes = everything.rows_of(ids[objects])
    wrong[objects] = (points[objects].view(np.uint64) != everything.points[homes].view(np.uint64)).any(axis=1)
    wrong[objects] |= classes.code_at[places[objects]] != arrow.to_numpy(rows["old_class"])[objects]
    if wrong.any():
        yield f"the stored objects are wrong for the keys {listed(arrow.take(keys, np.flatnonzero(wrong)))}"
        return

    members = Tally.of(homes, places[objects])
    cones, pairs = _recount(state, everything, members)
    held = np.bincount(members.columns, members.counts, len(classes.code_at))
    classes = classes.changed_by(held - [0, *(entry.members for entry in classes.entries)])
    regions = Regions(state.definition, classes.present, cones, len(everything))
    expected = labels.counts_table(everything.ids, np.ones(len(everything), bool), members, regions, classes)
    if strays := _unlike(state, "counts", expected):
        yield f"the counts or regions are wrong for the keys {strays}"
    if pairs is not None:
        expected = arrow.table(granule=everything.ids[pairs[:, 0]], neighbor=everything.ids[pairs[:, 1]])
        if strays := _unlike(state, "memberships", expected):
            yield f"the memberships are wrong for the keys {strays}"
    if (
        sorted(state.session.rows("tables/select", columns=Sql("*"), source=state.table("targets")))
        != sorted(labels.target_rows(regions, classes))
        or state.totals.classes != classes.to_keep()
    ):
        yield "the stored classes are wrong"
    related = int(members.totals(len(everything)) @ cones[0].totals(len(everything)))
    totals = state.totals
    found = len(rows), len(objects), len(granules.of_points(points[objects])[0]), related
    if (totals.rows, totals.objects, totals.granules, totals.pairs) != found:
        yield "the stored totals are wrong"
    yield from _against_definition(state, arrow.take(keys, objects), cones[0], homes, classes)
    if totals.reduct:
        from rsdb.reducts import tracking

        yield from tracking.differences(state)


def _in_window(state: ModelState, rows: pa.Table) -> np.ndarray:
    definition, inside = state.definition, arrow.to_numpy(rows["new_hash"], ABSENT) != ABSENT
    if definition.window is None:
        return inside
    parts = {
        "rows": arrow.table(ordinal=np.arange(len(rows)), id=rows["id"], position=rows["position"]),
        "key_type": definition.key_type,
        "position_type": definition.position_type,
    }
    if definition.window.rows:
        found = state.session.arrow("verify/window_by_rows", size=definition.window.rows, **parts)
    else:
        found = state.session.arrow("verify/window_by_duration", duration=duration_sql(definition), **parts)
    return inside & np.isin(np.arange(len(rows)), arrow.to_numpy(found["ordinal"]))


def _recount(state: ModelState, everything: granules.Granules, members: Tally) -> tuple[list[Tally], np.ndarray | None]:
    space = state.definition.space
    if space.relation.partitions:
        return [members], None
    points, stored = space.comparable(everything.points), state.totals.stores_memberships
    room = state.definition.max_stored_pairs if stored else 0
    cones, pairs = search_all(space.rule, PointSet(space.rule.transform(points)), members, room)
    return cones, pairs if stored else None


def _unlike(state: ModelState, part: str, expected: pa.Table) -> str | None:
    """The keys in whose granules a stored table differs from what is expected, if it does at all."""
    parts = {"stored": state.table(part), "expected": expected, "objects": state.table("objects")}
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
    ordinals, codes, counts = map(arrow.to_numpy, found.columns)
    difference = Tally.of(ordinals, classes.index_of_code[codes], counts) - neighbors.take(homes[sample])
    if len(difference):
        strays = arrow.take(keys, sample[difference.occupied()])
        yield f"the relation's SQL gives other neighbours for the keys {listed(strays)}"
