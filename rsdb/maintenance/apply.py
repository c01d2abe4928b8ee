"""Applying a delta: count, then write the granules, labels, objects and totals that it touches."""

from dataclasses import dataclass

import numpy as np

from rsdb.db import arrow
from rsdb.db.appending import append
from rsdb.maintenance import change_log, counting, memberships, row_images
from rsdb.maintenance.delta import ABSENT, Delta
from rsdb.maintenance.step import Step
from rsdb.state import granules, labels
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions


@dataclass(frozen=True)
class Outcome:
    """The table's rows that came, changed in a watched column and went; and the objects a window let go."""

    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    evicted: int = 0


def apply(state: ModelState, delta: Delta) -> Outcome:
    """Bring the model up to date with a delta, in the open transaction."""
    if len(delta.keys) == 0:
        return Outcome()
    step = counting.count(state, delta)
    granule_rows = rows_after(delta, step)
    if _changes_objects(delta, np.append(step.granules.ids, 0)[granule_rows]):
        state.version += 1
        change_log.prune(state)
    before, after = regions_around(state, delta, step)

    _remove_objects(state, delta)  # The objects that remain are those whose rows did not change.
    stayed = step.touched & step.alive & (np.arange(len(step.granules)) < step.stored)
    change_log.record_granules(state, step.granules.ids, stayed, step.before.members, before, after)
    if len(both := np.flatnonzero((delta.old_granules > 0) & delta.enters)):
        was = change_log.Side(before, step.granules.rows_of(delta.old_granules[both]), delta.old_places[both] > 0)
        now = change_log.Side(after, granule_rows[both], delta.new_places[both] > 0)
        change_log.record_objects(state, delta.keys, both, was, now)
    write(state, delta, step, before, after)
    return outcome(delta)


def write(state: ModelState, delta: Delta, step: Step, before: Regions, after: Regions) -> None:
    """Store the state after a step. The old images are out of the objects table already."""
    ids = step.granules.ids
    targets_changed = state.totals.rows == 0 or delta.classes_before.present != delta.classes_after.present
    touched = step.touched | (targets_changed and len(after.cones) == 2)
    vanished = ids[~step.alive]
    granules.remove(state, "granules", vanished)
    if new := len(ids) - step.stored:
        granules.write(state, step.granules.take(slice(step.stored, None)))
    labels.write_counts(state, ids, touched, step.after.members, before, after, delta.classes_after)
    if targets_changed:
        labels.write_targets(state, after, delta.classes_after)
    _add_objects(state, delta, np.append(ids, 0)[rows_after(delta, step)])

    totals, height = state.totals, len(ids)
    totals.rows += int(np.count_nonzero(delta.new_hashes != ABSENT) - np.count_nonzero(delta.old_hashes != ABSENT))
    totals.objects += len(step.entering) - len(step.leaving)
    totals.granules += new - len(vanished)
    totals.last_granule += new
    totals.pairs += step.after.pairs(height) - step.before.pairs(height)
    totals.classes = delta.classes_after.to_keep()
    state.checksum += row_images.exact_sum(delta.new_hashes) - row_images.exact_sum(delta.old_hashes)
    memberships.follow(state, step, vanished)
    if totals.reduct:
        from rsdb.reducts import tracking

        tracking.follow(state, step.granules, step.delta, delta.classes_before, delta.classes_after)
    state.save()


def regions_around(state: ModelState, delta: Delta, step: Step) -> tuple[Regions, Regions]:
    """The regions of the step's granules before it, and after it."""
    before = Regions(state.definition, delta.classes_before.present, step.before.cones, len(step.granules))
    return before, Regions(state.definition, delta.classes_after.present, step.after.cones, len(step.granules))


def rows_after(delta: Delta, step: Step) -> np.ndarray:
    """Each changed row's granule, as a row of the step; -1 for one that is no object."""
    rows = np.full(len(delta.keys), -1)
    rows[delta.enters] = step.entering
    return rows


def outcome(delta: Delta) -> Outcome:
    was, now = delta.old_hashes != ABSENT, delta.new_hashes != ABSENT
    inserted, updated, deleted = now & ~was, now & was & (delta.old_hashes != delta.new_hashes), was & ~now
    return Outcome(int(inserted.sum()), int(updated.sum()), int(deleted.sum()), len(delta.evicted_keys))


def _changes_objects(delta: Delta, new_granules: np.ndarray) -> bool:
    """Not so if rows came or went only outside the window, or changed in nothing that tells them apart."""
    relabelled = delta.enters & (delta.old_places != delta.new_places)
    return bool(len(delta.evicted_keys) or (relabelled | (delta.old_granules != new_granules)).any())


def _remove_objects(state: ModelState, delta: Delta) -> None:
    parts = {"objects": state.table("objects"), "key_type": state.definition.key_type}
    if len(replaced := np.flatnonzero(delta.old_hashes != ABSENT)):
        state.session.run("state/delete_objects", keys=arrow.table(id=arrow.take(delta.keys, replaced)), **parts)
    if len(delta.evicted_keys):
        state.session.run("state/evict_objects", keys=arrow.table(id=delta.evicted_keys), **parts)


def _add_objects(state: ModelState, delta: Delta, granule_ids: np.ndarray) -> None:
    objects = arrow.table(
        id=delta.keys,
        row_hash=delta.new_hashes,
        granule=arrow.from_numpy(granule_ids, ~delta.enters),
        code=delta.classes_after.code_at[delta.new_places * delta.enters],
        position=delta.positions,
    )
    if len(present := np.flatnonzero(delta.new_hashes != ABSENT)):
        append(state.session, state.table("objects"), arrow.take(objects, present))
