"""Finding the flips of an update: the objects that it moved from one region to another."""

from typing import NamedTuple

import numpy as np

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.kernels.tally import Tally
from rsdb.maintenance.delta import Delta
from rsdb.maintenance.step import Step
from rsdb.state import changes
from rsdb.state.labels import Labels
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions, as_seen, every


class Standing(NamedTuple):
    """Where some objects stand: their rows in `labels`, and whether each is labelled."""

    labels: Labels
    rows: np.ndarray
    labelled: np.ndarray

    def regions(self, objects: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return as_seen(self.labels.at(self.rows[objects], targets), self.labelled[objects])


class Former(NamedTuple):
    """The rows of a delta that are objects both before and after it, and where they stood before."""

    ordinals: np.ndarray
    standing: Standing


def record(
    state: ModelState, batch: Batch, delta: Delta, step: Step, after: Labels, rows: np.ndarray, former: Former | None
) -> None:
    """Record an update's flips. `rows` gives the granule of each changed row, whose old object is being removed."""
    if state.definition.keep_changes == 0:
        return
    _record_unchanged_objects(state, batch, step, after)
    if former is None:
        both = np.flatnonzero((delta.old_granules > 0) & delta.enters)
        old_rows = step.granules.rows_of(delta.old_granules[both])
        former = Former(both, Standing(step.labels, old_rows, delta.old_classes[both] > 0))
    now = Standing(after, rows[former.ordinals], delta.new_classes[former.ordinals] > 0)
    if found := _flips(former.standing, now):
        objects, flips = found
        keys = arrow.take(delta.keys, former.ordinals[objects])
        changes.record_objects(state, batch, after.regions.names, arrow.table(id=keys, **flips))


def numbers_in(regions: Regions, others: Regions) -> np.ndarray:
    """Return the number that each of the others' targets has in `regions`, or -1."""
    numbers = {name: number for number, name in enumerate(regions.names)}
    return np.array([numbers.get(name, -1) for name in others.names], np.int64)


def _record_unchanged_objects(state: ModelState, batch: Batch, step: Step, after: Labels) -> None:
    """All the labelled objects of a granule flip alike, and so do all the unlabelled ones."""
    height, members = step.stored, step.before.members
    labelled, stayed = members.totals(height, first=1), step.alive[:height]
    kinds = np.flatnonzero(np.concatenate([(members.totals(height) > labelled) & stayed, (labelled > 0) & stayed]))
    is_labelled, rows = np.divmod(kinds, max(height, 1))
    if found := _flips(Standing(step.labels, rows, is_labelled > 0), Standing(after, rows, is_labelled > 0)):
        which, flips = found
        batch.run()  # The objects whose own rows changed must be gone first.
        table = arrow.table(granule=step.granules.ids[rows[which]], labelled=is_labelled[which], **flips)
        changes.record_granules(state, after.regions.names, table)


def _flips(before: Standing, after: Standing) -> tuple[np.ndarray, dict[str, np.ndarray]] | None:
    """Return the objects that flip, with the target and the old and new region of each flip."""
    if len(before.rows) == 0:
        return None
    former = numbers_in(before.labels.regions, after.labels.regions)
    objects, targets = _candidates(before, after, former)
    if len(objects) == 0:
        return None
    old, new = before.regions(objects, former[targets]), after.regions(objects, targets)
    flipped = np.flatnonzero(old != new)
    flips = {"target": targets[flipped], "old_region": old[flipped], "new_region": new[flipped]}
    return (objects[flipped], flips) if len(flipped) else None


def _candidates(before: Standing, after: Standing, former: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the objects and targets that can have flipped. All others have the same label on both sides."""
    old, new, shared = before.labels, after.labels, np.flatnonzero(former >= 0)
    old_cells = old.cells.take(before.rows).renumbered(numbers_in(new.regions, old.regions))
    new_cells = new.cells.take(after.rows).renumbered(np.where(former >= 0, np.arange(len(former)), -1))
    relabelled = new_cells - old_cells
    in_doubt = (old.lacks_evidence[before.rows] != new.lacks_evidence[after.rows]) | (before.labelled != after.labelled)
    reblanked = shared[old.regions.blank[former[shared]] != new.regions.blank[shared]]
    if in_doubt.any() or len(reblanked):
        parts = (
            (relabelled.rows, relabelled.columns),
            every(np.flatnonzero(in_doubt), shared),
            every(np.arange(len(in_doubt)), reblanked),
        )
        relabelled = Tally.of(*map(np.concatenate, zip(*parts, strict=True)))
    return relabelled.rows, relabelled.columns
