"""Updates that cover every object: a build, which is the delta from no objects to all, and new thresholds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from rsdb.db.tables import Table
from rsdb.kernels.point_set import NO_PAIRS
from rsdb.kernels.tally import EMPTY
from rsdb.maintenance import apply, change_log, counting, row_images
from rsdb.maintenance.apply import Outcome
from rsdb.maintenance.delta import ABSENT, column, prepare
from rsdb.maintenance.step import Step
from rsdb.progress import progress
from rsdb.settings import create, scale
from rsdb.settings.definition import Definition
from rsdb.state import catalog, counts, granules, labels, views
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState, Totals

_OLD_COLUMNS = ("old_hash", "old_granule", "old_class")
_KEPT_COLUMNS = ("id", "position")


def build(state: ModelState, table: Table, definition: Definition) -> Outcome:
    """Compute the model afresh under a definition, and record the flips from what it showed before."""
    with progress(f"Building {definition.name}"):
        former = replace(state)
        old_granules = granules.read_ids(former)
        _, old_labels = counts.read_labelled(former, old_granules, _stored_classes(former))
        if state.version:
            _retype_keys(state, definition)
            definition = scale.widened(state.session, state.source, definition)
        state.definition = definition
        images = row_images.every_row(state, table)

        state.totals, state.checksum = Totals(reduct=former.totals.reduct), 0
        if state.version:
            catalog.create_tables(state, keep=["changes"])
        old_hashes = column(images, "old_hash", ABSENT)
        old_ids, old_codes = column(images, "old_granule"), column(images, "old_class")
        delta = prepare(state, _as_new(images))
        del images  # The delta holds all that is still needed of them.
        definition = create.fitted_to_rows(definition, delta.new_points, delta.new_hashes != ABSENT)
        definition = create.fitted_to_objects(definition, *delta.entering)
        if definition is not former.definition:
            state.redefine(definition)

        both = np.flatnonzero((old_ids > 0) & delta.enters)
        stood = change_log.Standing(old_labels, old_granules.rows_of(old_ids[both]), old_codes[both] > 0)
        step = counting.count(state, delta)
        delta = replace(delta, new_points=np.empty((0, 0)))  # The step has its own copy.
        apply.advance(state, delta, step, True, change_log.Former(both, stood))
        views.create(state)
        return Outcome.of(old_hashes, delta.new_hashes)


def relabel(state: ModelState, definition: Definition) -> None:
    """Apply other thresholds. The counts stay as they are, so no neighbours are searched for."""
    delta, everything = prepare(state, row_images.by_keys(state, pa.nulls(0))), granules.read_all(state)
    stored, old_labels = counts.read_labelled(state, everything, delta.classes_before)
    none = np.empty(0, np.int64)
    step = Step(
        everything, len(everything), none, none, EMPTY, stored, old_labels, (EMPTY,) * len(stored.cones), NO_PAIRS
    )
    state.redefine(definition)
    apply.advance(state, delta, step, is_redefined=True)


def finish_migration(state: ModelState) -> None:
    """Make what a migration leaves out, because it takes this version's code: the region totals and the views."""
    classes, totals = _stored_classes(state), state.totals
    stored, stored_labels = counts.read_labelled(state, granules.read_ids(state), classes)
    found = stored_labels.totals(stored.members)
    totals.regions = labels.summary_rows(stored_labels.regions, classes, found.objects)
    totals.certain, totals.without_evidence, totals.is_migrated = found.certain, found.without_evidence, False
    state.save()
    views.create(state)


def _stored_classes(state: ModelState) -> Classes:
    return Classes(state.definition, state.totals.classes)


def _retype_keys(state: ModelState, definition: Definition) -> None:
    if definition.key.type != state.definition.key.type:
        retyped = t"* REPLACE (TRY_CAST(id AS {definition.key_type}) AS id)"
        for table in map(state.table, ("objects", "changes")):
            state.session.run(t"CREATE OR REPLACE TABLE {table} AS SELECT {retyped} FROM {table}")


def _as_new(images: pa.Table) -> pa.Table:
    """Return the images without the old ones. What a delta keeps is copied, or it would hold all of DuckDB's result."""
    nulls = {name: pa.nulls(len(images), images[name].type) for name in _OLD_COLUMNS}
    copies = {name: pa.concat_arrays(images[name].chunks) for name in _KEPT_COLUMNS if images[name].num_chunks > 1}
    for name, values in (nulls | copies).items():
        images = images.set_column(images.schema.get_field_index(name), name, values)
    return images
