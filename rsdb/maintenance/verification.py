"""Checking a model against a fresh computation on its table's rows. Nothing is written."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from rsdb.definition.predicate import predicate
from rsdb.errors import VerificationError, listed
from rsdb.kernels.job import Cloud
from rsdb.kernels.search import search_all
from rsdb.kernels.tally import Tally
from rsdb.maintenance import detection, encoding
from rsdb.maintenance.delta import ABSENT
from rsdb.maintenance.windows import duration_sql
from rsdb.state import granules, labels
from rsdb.state.classes import Classes
from rsdb.state.regions import Regions
from rsdb.state.store import Store
from rsdb.storage import arrow
from rsdb.storage.quoting import Sql
from rsdb.storage.tables import Table

_COMPARISONS_IN_SQL = 20_000_000  # The SQL definition is slow, so on a large model it checks a sample.


def verify(store: Store, table: Table) -> None:
    if differences := list(_differences(store, table)):
        raise VerificationError(
            f'Model "{store.definition.name}" differs from a fresh computation:\n'
            + "".join(f"- {difference}\n" for difference in differences)
            + "Run `rsdb rebuild` to compute it afresh."
        )


def _differences(store: Store, table: Table) -> Iterator[str]:
    rows, everything = detection.every_row(store, table), granules.read_all(store)
    keys, refuse = rows["id"], encoding.refusal(store, rows["id"])
    classes, places = encoding.classes(store, rows["new_class"], refuse)
    points = encoding.points(store, rows, refuse, learn=False)
    inside, ids = _in_window(store, rows), arrow.to_numpy(rows["old_granule"])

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
    cones, pairs = _recount(store, everything, members)
    held = np.bincount(members.columns, members.counts, len(classes.code_at))
    classes = classes.changed_by(held - [0, *(entry.members for entry in classes.entries)])
    regions = Regions(store.definition, classes.present, cones, len(everything))
    expected = labels.counts_table(everything.ids, np.ones(len(everything), bool), members, regions, classes)
    if strays := _unlike(store, "counts", expected):
        yield f"the counts or regions are wrong for the keys {strays}"
    if pairs is not None:
        expected = arrow.table(granule=everything.ids[pairs[:, 0]], neighbor=everything.ids[pairs[:, 1]])
        if strays := _unlike(store, "memberships", expected):
            yield f"the memberships are wrong for the keys {strays}"
    if (
        sorted(store.session.rows("tables/select", columns=Sql("*"), source=store.table("targets")))
        != sorted(labels.target_rows(regions, classes))
        or store.totals.classes != classes.to_keep()
    ):
        yield "the stored classes are wrong"
    related = int(members.totals(len(everything)) @ cones[0].totals(len(everything)))
    totals = store.totals
    found = len(rows), len(objects), len(granules.of_points(points[objects])[0]), related
    if (totals.rows, totals.objects, totals.granules, totals.pairs) != found:
        yield "the stored totals are wrong"
    yield from _against_definition(store, arrow.take(keys, objects), cones[0], homes, classes)
    if totals.reduct:
        from rsdb.reducts import tracking

        yield from tracking.differences(store)


def _in_window(store: Store, rows: pa.Table) -> np.ndarray:
    definition, inside = store.definition, arrow.to_numpy(rows["new_hash"], ABSENT) != ABSENT
    if definition.window is None:
        return inside
    parts = {
        "rows": arrow.table(ordinal=np.arange(len(rows)), id=rows["id"], position=rows["position"]),
        "key_type": definition.key_type,
        "position_type": definition.position_type,
    }
    if definition.window.rows:
        found = store.session.arrow("verify/window_by_rows", size=definition.window.rows, **parts)
    else:
        found = store.session.arrow("verify/window_by_duration", duration=duration_sql(definition), **parts)
    return inside & np.isin(np.arange(len(rows)), arrow.to_numpy(found["ordinal"]))


def _recount(store: Store, everything: granules.Granules, members: Tally) -> tuple[list[Tally], np.ndarray | None]:
    space = store.definition.space
    if space.relation.partitions:
        return [members], None
    points, stored = space.comparable(everything.points), store.totals.stores_memberships
    room = store.definition.max_stored_pairs if stored else 0
    cones, pairs = search_all(space.rule, Cloud(space.rule.place(points)), members, room)
    return cones, pairs if stored else None


def _unlike(store: Store, part: str, expected: pa.Table) -> str | None:
    """The keys in whose granules a stored table differs from what is expected, if it does at all."""
    parts = {"stored": store.table(part), "expected": expected, "objects": store.table("objects")}
    found = store.session.rows("verify/table", **parts)
    return listed(key for (key,) in found) if found else None


def _against_definition(
    store: Store, keys: pa.ChunkedArray, neighbors: Tally, homes: np.ndarray, classes: Classes
) -> Iterator[str]:
    """Count some objects' neighbours in SQL, from the user's columns, sharing no code with the kernels."""
    if len(keys) == 0:
        return
    definition = store.definition
    size = min(len(keys), _COMPARISONS_IN_SQL // (len(keys) * len(definition.attributes)) + 1)
    sample = np.random.default_rng(store.version).choice(len(keys), size, replace=False)
    columns, related = predicate(definition.space)
    found = store.session.arrow(
        "verify/neighbors",
        sample=arrow.table(id=arrow.take(keys, sample), ordinal=np.arange(size)),
        source=store.source,
        objects=store.table("objects"),
        key=definition.key_sql,
        key_type=definition.key_type,
        columns=columns,
        related=related,
    )
    ordinals, codes, counts = map(arrow.to_numpy, found.columns)
    difference = Tally.of(ordinals, classes.place_of_code[codes], counts) - neighbors.take(homes[sample])
    if len(difference):
        strays = arrow.take(keys, sample[difference.occupied()])
        yield f"the relation's SQL gives other neighbours for the keys {listed(strays)}"
