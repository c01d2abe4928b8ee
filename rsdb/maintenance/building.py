"""Building a model: the same delta as any other, from no objects to all of them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.tables import Table
from rsdb.kernels.tally import Tally
from rsdb.maintenance import apply, change_log, counting, row_images
from rsdb.maintenance.delta import ABSENT, prepare
from rsdb.progress import progress
from rsdb.settings import create, scale
from rsdb.settings.definition import Definition
from rsdb.state import catalog, granules, labels, views
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState, Totals
from rsdb.state.regions import Regions

_OLD_COLUMNS = ("old_hash", "old_granule", "old_class")


def build(state: ModelState, table: Table, definition: Definition) -> apply.Outcome:
    """Compute the model afresh under a definition, recording the flips from what it showed before."""
    with progress(f"Building {definition.name}"):
        former, is_first = replace(state), state.version == 0
        if definition.key.type != former.definition.key.type:
            for part in ("objects", "changes"):
                state.session.run("state/retype_key", table=state.table(part), key_type=definition.key_type)
        if not is_first:
            definition = scale.widened(state.session, state.source, definition)
        state.definition = definition
        rows = row_images.every_row(state, table)
        everything = granules.read_all(former)
        _, before = _stored_regions(former, everything)

        state.totals, state.checksum = Totals(), 0
        if not is_first:
            catalog.create_tables(state, keep=["changes"])
        delta = prepare(state, _as_new(rows))
        definition = create.fitted_to_objects(definition, *delta.entering)
        if definition is not former.definition:
            state.redefine(definition)
        step = counting.count(state, delta)
        nothing, after = apply.regions_around(state, delta, step)
        state.version += 1
        apply.write(state, delta, step, nothing, after)
        _keep_reduct(state, former.totals)
        state.save()
        views.create(state)

        old_granules, old_codes = arrow.to_numpy(rows["old_granule"]), arrow.to_numpy(rows["old_class"])
        both = np.flatnonzero((old_granules > 0) & delta.enters)
        was = change_log.Side(before, everything.rows_of(old_granules[both]), old_codes[both] > 0)
        now = change_log.Side(after, apply.rows_after(delta, step)[both], delta.new_places[both] > 0)
        change_log.record_objects(state, delta.keys, both, was, now)
        change_log.prune(state)
        return apply.outcome(replace(delta, old_hashes=arrow.to_numpy(rows["old_hash"], ABSENT)))


def relabel(state: ModelState, definition: Definition) -> None:
    """Apply other thresholds. The counts stand, so nothing is searched."""
    everything = granules.read_all(state)
    members, before = _stored_regions(state, everything)
    state.redefine(definition)
    classes, chosen = Classes.of(state), np.ones(len(everything), bool)
    after = Regions(definition, classes.present, before.cones, len(everything))
    state.version += 1
    change_log.record_granules(state, everything.ids, chosen, members, before, after)
    change_log.prune(state)
    labels.write_counts(state, everything.ids, chosen, members, before, after, classes)
    labels.write_targets(state, after, classes)
    _keep_reduct(state, state.totals)
    state.save()


def _keep_reduct(state: ModelState, former: Totals) -> None:
    if former.reduct:
        from rsdb.reducts import tracking

        state.totals.reduct = former.reduct
        tracking.recount(state)


def _stored_regions(state: ModelState, everything: granules.Granules) -> tuple[Tally, Regions]:
    classes = Classes(state.definition, state.totals.classes)
    members, cones = granules.read_counts(state, everything, classes)
    return members, Regions(state.definition, classes.present, cones, len(everything))


def _as_new(rows: pa.Table) -> pa.Table:
    for column in _OLD_COLUMNS:
        nulls = pa.nulls(len(rows), rows[column].type)
        rows = rows.set_column(rows.schema.get_field_index(column), column, nulls)
    return rows
