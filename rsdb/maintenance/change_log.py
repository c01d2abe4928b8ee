"""The change feed: which objects an update moved from one region to another."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.kernels.tally import FEW_COLUMNS, Index, Tally
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions, as_seen, every

_PRUNE_EVERY = 16  # Versions. The view hides what is overdue in between.


class Side(NamedTuple):
    """Where some objects stand, before or after: their rows in `regions`, and whether they are labelled."""

    regions: Regions
    rows: np.ndarray
    labelled: np.ndarray


def record_granules(state: ModelState, ids: np.ndarray, chosen: np.ndarray, members: Tally, *regions: Regions) -> None:
    """For the stored objects of the granules that the mask `chosen` picks."""
    height = len(chosen)
    labelled = members.totals(height, first=1)
    kinds = np.flatnonzero(np.concatenate([members.totals(height) > labelled, labelled > 0]) & np.tile(chosen, 2))
    before, after = (Side(each, kinds % height, kinds >= height) for each in regions)
    if found := _flips(state, before, after):
        which, flips = found
        flips = arrow.table(granule=ids[after.rows[which]], labelled=after.labelled[which].astype(np.int8), **flips)
        _record(state, "feed/record_granule_flips", after, flips=flips, objects=state.table("objects"))


def record_objects(state: ModelState, keys: pa.ChunkedArray, ordinals: np.ndarray, before: Side, after: Side) -> None:
    """For the objects whose keys are at `ordinals`, which may have changed granule or class."""
    if found := _flips(state, before, after):
        which, flips = found
        _record(
            state, "feed/record_object_flips", after, flips=arrow.table(id=arrow.take(keys, ordinals[which]), **flips)
        )


def prune(state: ModelState) -> None:
    last_dropped = state.version - state.definition.keep_changes
    if last_dropped > 0 and state.version % _PRUNE_EVERY == 0:
        state.session.run("feed/forget_changes", changes=state.table("changes"), last_dropped=last_dropped)


def _record(state: ModelState, step: str, after: Side, **parts: object) -> None:
    state.session.run(step, changes=state.table("changes"), version=state.version, names=after.regions.names, **parts)


def _flips(state: ModelState, before: Side, after: Side) -> tuple[np.ndarray, dict[str, np.ndarray]] | None:
    if state.definition.keep_changes == 0 or len(before.rows) == 0:
        return None
    number_before = {target: number for number, target in enumerate(before.regions.names)}
    former = np.array([number_before.get(target, -1) for target in after.regions.names], np.int64)
    shared = np.flatnonzero(former >= 0)
    found = [np.empty((4, 0), np.int64)]
    if len(shared) < FEW_COLUMNS or len(after.regions.cones) == 2:
        found += [_flips_among(before, after, former, slice(None), target) for target in shared.tolist()]
    else:
        found.append(_flips_among(before, after, former, *_candidates(before, after, former)))
    which, targets, old, new = np.concatenate(found, axis=1)
    return (which, {"target": targets, "old_region": old, "new_region": new}) if len(which) else None


def _flips_among(
    before: Side, after: Side, former: np.ndarray, which: np.ndarray | slice, targets: Index
) -> np.ndarray:
    """The objects that flip, their targets, and their old and new regions."""
    old = as_seen(before.regions.at(before.rows[which], former[targets]).region, before.labelled[which])
    new = as_seen(after.regions.at(after.rows[which], targets).region, after.labelled[which])
    flipped = np.flatnonzero(old != new)
    objects = flipped if isinstance(which, slice) else which[flipped]
    return np.array([objects, np.broadcast_to(targets, old.shape)[flipped], old[flipped], new[flipped]])


def _candidates(before: Side, after: Side, former: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (object, target) that can have flipped. Among many classes, most have no support on either side."""
    shared, objects = np.flatnonzero(former >= 0), np.arange(len(before.rows))
    latter = np.full(len(before.regions.names), -1)
    latter[former[shared]] = shared
    moved = _supported(after, np.where(former >= 0, np.arange(len(former)), -1)) - _supported(before, latter)
    emptied = (before.regions.sizes[0][before.rows] == 0) != (after.regions.sizes[0][after.rows] == 0)
    parts = [
        (moved.rows, moved.columns),
        every(np.flatnonzero(emptied), shared),
        every(objects, shared[before.regions.blank[former[shared]] != after.regions.blank[shared]]),
    ]
    cells = Tally.of(*map(np.concatenate, zip(*parts, strict=True)))
    return cells.rows, cells.columns


def _supported(side: Side, numbers: np.ndarray) -> Tally:
    """[object, the number of a target]: its region, where it has support. Targets numbered -1 are left out."""
    cells = side.regions.cones[0].take(side.rows)
    chosen, targets, labels = side.regions.in_cells(0, Tally(side.rows[cells.rows], cells.columns, cells.counts))
    columns = numbers[targets]
    return Tally.of(cells.rows[chosen], np.maximum(columns, 0), labels.region * (columns >= 0))
