"""The one sequence by which every update changes a model: version, change log, tables, totals and reduct.

A write, a build and new thresholds differ only in the step that they bring to it.
"""

from dataclasses import dataclass

import numpy as np

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.kernels.tally import Tally
from rsdb.maintenance import change_log, counting, memberships
from rsdb.maintenance.delta import ABSENT, Delta
from rsdb.maintenance.row_images import exact_sum
from rsdb.maintenance.step import Step
from rsdb.state import changes, counts, granules, labels, neighbors, objects, targets
from rsdb.state.counts import Counts
from rsdb.state.labels import Labels
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions
lazy from rsdb.reducts import tracking


@dataclass(frozen=True)
class Outcome:
    """The numbers of rows that came, changed in a watched column and went, and of objects that left the window."""

    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    evicted: int = 0

    @classmethod
    def of(cls, old_hashes: np.ndarray, new_hashes: np.ndarray, evicted: int = 0) -> Outcome:
        was, now = old_hashes != ABSENT, new_hashes != ABSENT
        masks = now & ~was, now & was & (old_hashes != new_hashes), was & ~now
        inserted, updated, deleted = (int(np.count_nonzero(mask)) for mask in masks)
        return cls(inserted, updated, deleted, evicted)


def apply(state: ModelState, delta: Delta) -> Outcome:
    """Bring the model up to date with a delta, in the open transaction."""
    advance(state, delta, counting.count(state, delta))
    return Outcome.of(delta.old_hashes, delta.new_hashes, len(delta.evicted_keys))


def advance(
    state: ModelState, delta: Delta, step: Step, is_redefined: bool = False, former: change_log.Former | None = None
) -> None:
    """Store the state after a step.

    `is_redefined` says that the step covers every granule, because the settings have changed. After
    a build, `former` tells where the objects stood in the tables that it has replaced.
    """
    batch, classes = Batch(state.session), delta.classes_after
    after = Labels.computed(
        Regions(state.definition, classes.present, step.after.cones, len(step.granules)), step.alive
    )
    granule_ids = np.zeros(len(delta.keys), np.int64)
    granule_ids[delta.enters] = step.granules.ids[step.entering]
    if is_redefined or delta.moves_objects_to(granule_ids):
        state.version += 1
        changes.prune(state)

    new, vanished = step.granules.take(slice(step.stored, None)), step.granules.ids[step.vanished]
    state.renew_token()
    neighbors.follow(state, new, vanished)
    objects.delete(state, batch, arrow.take(delta.keys, np.flatnonzero(delta.old_hashes != ABSENT)))
    objects.evict(state, batch, delta.evicted_keys)
    granules.delete(state, batch, vanished)
    relabelled = after.since(step.labels)
    if state.definition.keep_changes:
        change_log.record_unchanged(state, batch, step, after, relabelled)
        change_log.record_changed(state, batch, delta, step, after, former)
    granules.append(state, batch, new)
    _append_objects(state, batch, delta, granule_ids)
    _write_counts(state, batch, delta, step, after, relabelled)
    if is_redefined or step.labels.regions.names != after.regions.names:
        targets.replace(state, after.regions, classes)

    _update_totals(state, delta, step, after)
    memberships.follow(state, batch, step)
    if state.totals.reduct:
        batch.run()
        if is_redefined:
            tracking.recount(state)
        else:
            tracking.follow(state, step.granules, step.delta, delta.classes_before, classes)
    state.save(batch)


def _append_objects(state: ModelState, batch: Batch, delta: Delta, granule_ids: np.ndarray) -> None:
    if len(present := np.flatnonzero(delta.new_hashes != ABSENT)):
        rows = arrow.table(
            id=delta.keys,
            row_hash=delta.new_hashes,
            granule=arrow.from_numpy(granule_ids, ~delta.enters),
            code=delta.classes_after.code_at[delta.new_classes * delta.enters],
            position=delta.positions,
        )
        batch.append(state.table("objects"), arrow.take(rows, present))


def _write_counts(state: ModelState, batch: Batch, delta: Delta, step: Step, after: Labels, relabelled: Tally) -> None:
    """Append the differences. If the table is due for compacting, the step's granules get their whole counts."""
    ids, classes = step.granules.ids, delta.classes_after
    if counts.needs_compacting(state, sum(map(len, step.gained))):
        counts.compact(state, without=ids[: step.stored])
        counts.append(state, batch, ids, step.after, after.by_cone(), classes)
        state.totals.compacted_count_rows = state.totals.count_rows
        return
    regions = after.by_cone(relabelled)
    if gone := step.labels.gone_by(after):
        regions = tuple(new - old for new, old in zip(regions, step.labels.by_cone(gone), strict=True))
    counts.append(state, batch, ids, Counts(step.delta, step.gained), regions, classes)


def _update_totals(state: ModelState, delta: Delta, step: Step, after: Labels) -> None:
    totals, height = state.totals, len(step.granules)
    _update_region_totals(state, delta, step, after)
    totals.rows += int(np.count_nonzero(delta.new_hashes != ABSENT) - np.count_nonzero(delta.old_hashes != ABSENT))
    totals.objects += len(step.entering) - len(step.leaving)
    totals.granules += height - step.stored - len(step.vanished)
    totals.last_granule += height - step.stored
    totals.pairs += step.after.pairs(height) - step.before.pairs(height)
    totals.classes = delta.classes_after.to_keep()
    state.checksum += exact_sum(delta.new_hashes) - exact_sum(delta.old_hashes)


def _update_region_totals(state: ModelState, delta: Delta, step: Step, after: Labels) -> None:
    """Objects outside the step keep their regions. For a class that is new, they are in its blank one."""
    totals, before = state.totals, step.labels
    new = after.totals(step.after.members)
    by_region, certain, without_evidence = new.objects, new.certain, new.without_evidence
    if outside := totals.objects - int(step.before.members.totals(len(step.granules)).sum()):
        old = before.totals(step.before.members)
        certain += totals.certain - old.certain
        without_evidence += totals.without_evidence - old.without_evidence
        elsewhere = labels.blank_totals(after.regions.blank, outside, totals.without_evidence - old.without_evidence)
        former = before.regions.numbers_of(after.regions)
        kept = np.array(totals.regions, np.int64).reshape(-1, 4)[:, 1:] - old.objects
        elsewhere[former >= 0] = kept[former[former >= 0]]
        by_region = by_region + elsewhere
    totals.regions = labels.summary_rows(after.regions, delta.classes_after, by_region)
    totals.certain, totals.without_evidence = certain, without_evidence
