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
from rsdb.state.regions import as_seen, every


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


class _Flips(NamedTuple):
    objects: np.ndarray
    names: list[str]
    columns: dict[str, np.ndarray]
    """For each flip: its target as an index into `names`, and its old and new region."""


def record_changed(
    state: ModelState, batch: Batch, delta: Delta, step: Step, after: Labels, former: Former | None
) -> None:
    """Record the flips of the objects whose own rows changed."""
    if former is None:
        both = np.flatnonzero((delta.old_granules > 0) & delta.enters)
        old_rows = step.granules.rows_of(delta.old_granules[both])
        former = Former(both, Standing(step.labels, old_rows, delta.old_classes[both] > 0))
    if len(former.ordinals) == 0:
        return
    rows = step.entering[np.cumsum(delta.enters)[former.ordinals] - 1]
    then, now = former.standing, Standing(after, rows, delta.new_classes[former.ordinals] > 0)
    old_cells = then.labels.cells.take(then.rows).renumbered(after.regions.numbers_of(then.labels.regions))
    if found := _flips(then, now, after.cells.take(now.rows) - old_cells):
        keys = arrow.take(delta.keys, former.ordinals[found.objects])
        changes.record_objects(state, batch, found.names, arrow.table(id=keys, **found.columns))


def record_unchanged(state: ModelState, batch: Batch, step: Step, after: Labels, relabelled: Tally) -> None:
    """Record the flips of the other objects, once the changed ones are removed.

    All the labelled objects of a granule flip alike, and so do all the unlabelled ones.
    """
    height, members = step.stored, step.before.members
    labelled, stayed = members.totals(height, first=1), step.alive[:height]
    kinds = np.flatnonzero(np.concatenate([(members.totals(height) > labelled) & stayed, (labelled > 0) & stayed]))
    is_labelled, rows = np.divmod(kinds, max(height, 1))
    then, now = (Standing(labels, rows, is_labelled > 0) for labels in (step.labels, after))
    if len(rows) and (found := _flips(then, now, relabelled.take(rows))):
        batch.run()  # The objects whose own rows changed must be gone first.
        table = arrow.table(
            granule=step.granules.ids[rows[found.objects]], labelled=is_labelled[found.objects], **found.columns
        )
        changes.record_granules(state, found.names, table)


def _flips(before: Standing, after: Standing, relabelled: Tally) -> _Flips | None:
    """`relabelled` has an entry for each object and target whose label differs."""
    former = before.labels.regions.numbers_of(after.labels.regions)
    objects, targets = _candidates(before, after, former, relabelled)
    if len(objects) == 0:
        return None
    old, new = before.regions(objects, former[targets]), after.regions(objects, targets)
    if len(flipped := np.flatnonzero(old != new)) == 0:
        return None
    is_named = np.bincount(targets[flipped]) > 0  # Each name in the statement costs planning time.
    names = [after.labels.regions.names[target] for target in np.flatnonzero(is_named)]
    numbers = (np.cumsum(is_named) - 1)[targets[flipped]]
    return _Flips(objects[flipped], names, {"target": numbers, "old_region": old[flipped], "new_region": new[flipped]})


def _candidates(
    before: Standing, after: Standing, former: np.ndarray, relabelled: Tally
) -> tuple[np.ndarray, np.ndarray]:
    """Return the objects and targets that can have flipped. All others have the same label on both sides."""
    old, new, shared = before.labels, after.labels, np.flatnonzero(former >= 0)
    relabelled = relabelled.renumbered(np.where(former >= 0, np.arange(len(former)), -1))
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
