"""Building a model: the same delta as any other, from no objects to all of them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsdb.definition import scale
from rsdb.definition.definition import Definition
from rsdb.definition.radius import pick_radius
from rsdb.kernels.tally import Tally
from rsdb.maintenance import counting, detection, feed, update
from rsdb.maintenance.delta import ABSENT, Delta, prepare
from rsdb.progress import progress
from rsdb.relations import Neighborhood
from rsdb.state import catalog, granules, labels, views
from rsdb.state.classes import Classes
from rsdb.state.regions import Regions
from rsdb.state.store import Store, Totals
from rsdb.storage import arrow
from rsdb.storage.tables import Table

_OLD_COLUMNS = ("old_hash", "old_granule", "old_class")


def build(store: Store, table: Table, definition: Definition) -> update.Outcome:
    """Compute the model afresh under a definition, recording the flips from what it showed before."""
    with progress(f"Building {definition.name}"):
        former, is_first = replace(store), store.version == 0
        if definition.key.type != former.definition.key.type:
            for part in ("objects", "changes"):
                store.session.run("state/retype_key", table=store.table(part), key_type=definition.key_type)
        if not is_first:
            definition = scale.widened(store.session, store.source, definition)
        store.definition = definition
        rows = detection.every_row(store, table)
        everything = granules.read_all(former)
        _, before = _stored_regions(former, everything)

        store.totals, store.checksum = Totals(), 0
        if not is_first:
            catalog.create_tables(store, keep=["changes"])
        delta = prepare(store, _as_new(rows))
        definition = _with_radius(definition, delta)
        if definition is not former.definition:
            store.redefine(definition)
        step = counting.count(store, delta)
        nothing, after = update.regions_around(store, delta, step)
        store.version += 1
        update.write(store, delta, step, nothing, after)
        _keep_reduct(store, former.totals)
        store.save()
        views.create(store)

        old_granules, old_codes = arrow.to_numpy(rows["old_granule"]), arrow.to_numpy(rows["old_class"])
        both = np.flatnonzero((old_granules > 0) & delta.enters)
        was = feed.Side(before, everything.rows_of(old_granules[both]), old_codes[both] > 0)
        now = feed.Side(after, update.rows_after(delta, step)[both], delta.new_places[both] > 0)
        feed.record_objects(store, delta.keys, both, was, now)
        feed.prune(store)
        return update.outcome(replace(delta, old_hashes=arrow.to_numpy(rows["old_hash"], ABSENT)))


def relabel(store: Store, definition: Definition) -> None:
    """Apply other thresholds. The counts stand, so nothing is searched."""
    everything = granules.read_all(store)
    members, before = _stored_regions(store, everything)
    store.redefine(definition)
    classes, chosen = Classes.of(store), np.ones(len(everything), bool)
    after = Regions(definition, classes.present, before.cones, len(everything))
    store.version += 1
    feed.record_granules(store, everything.ids, chosen, members, before, after)
    feed.prune(store)
    labels.write_counts(store, everything.ids, chosen, members, before, after, classes)
    labels.write_targets(store, after, classes)
    _keep_reduct(store, store.totals)
    store.save()


def _keep_reduct(store: Store, former: Totals) -> None:
    if former.reduct:
        from rsdb.reducts import tracking

        store.totals.reduct = former.reduct
        tracking.recount(store)


def _stored_regions(store: Store, everything: granules.Granules) -> tuple[Tally, Regions]:
    classes = Classes(store.definition, store.totals.classes)
    members, cones = granules.read_counts(store, everything, classes)
    return members, Regions(store.definition, classes.present, cones, len(everything))


def _as_new(rows: pa.Table) -> pa.Table:
    for column in _OLD_COLUMNS:
        nulls = pa.nulls(len(rows), rows[column].type)
        rows = rows.set_column(rows.schema.get_field_index(column), column, nulls)
    return rows


def _with_radius(definition: Definition, delta: Delta) -> Definition:
    relation = definition.relation
    if not isinstance(relation, Neighborhood) or relation.radius is not None:
        return definition
    radius = pick_radius(delta.entering[0], definition.space.nominal, relation.p)
    return replace(definition, relation=replace(relation, radius=radius))
