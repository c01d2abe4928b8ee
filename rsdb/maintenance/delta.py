"""One signed delta: -1 for each object's old image, +1 for its new one. Every write becomes one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.errors import UnfitError
from rsdb.maintenance import encoding, row_images, windows
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

ABSENT = -1  # In place of a row's hash, which is never negative.
_FEW_ROWS = 10_000


@dataclass(frozen=True)
class Delta:
    """A change that has been checked, but not yet written. The first arrays have one entry for each changed row."""

    keys: pa.ChunkedArray
    positions: pa.ChunkedArray
    old_hashes: np.ndarray
    new_hashes: np.ndarray
    old_granules: np.ndarray  # 0 for a row that was no object.
    old_classes: np.ndarray
    enters: np.ndarray  # Whether the row is an object afterwards.
    new_points: np.ndarray
    new_classes: np.ndarray

    evicted_keys: pa.ChunkedArray  # Objects that leave the window, though their rows are unchanged.
    evicted_granules: np.ndarray
    evicted_classes: np.ndarray
    frontier: windows.Frontier | None

    classes_before: Classes
    classes_after: Classes

    @property
    def leaving(self) -> tuple[np.ndarray, np.ndarray]:
        """The granules and class indexes of the old images. The changed rows come first, and then the evicted."""
        left = self.old_granules > 0
        granules = np.concatenate([self.old_granules[left], self.evicted_granules])
        return granules, np.concatenate([self.old_classes[left], self.evicted_classes])

    @property
    def entering(self) -> tuple[np.ndarray, np.ndarray]:
        """The points and class indexes of the new images."""
        chosen = slice(None) if self.enters.all() else self.enters
        return self.new_points[chosen], self.new_classes[chosen]

    def moves_objects_to(self, granule_ids: np.ndarray) -> bool:
        """Whether any object changes. None does if the rows are outside the window, or still look the same."""
        relabelled = self.enters & (self.old_classes != self.new_classes)
        return bool(len(self.evicted_keys) or (relabelled | (self.old_granules != granule_ids)).any())


def prepare(state: ModelState, changed: pa.Table) -> Delta:
    """Return the delta for the images of changed rows. Raise if the model cannot take them."""
    new_hashes = column(changed, "new_hash", ABSENT)
    enters = new_hashes != ABSENT
    frontier, evicted = None, np.empty(0, np.int64)
    if state.definition.window:
        check_positions(state, changed)
        frontier = windows.frontier(state, changed)
        evicted, below = frontier.evicted, frontier.ordinals[: frontier.floor]
        enters[below[below >= 0]] = False
        if len(returning := frontier.returning):
            back = row_images.by_keys(state, arrow.take(frontier.keys, returning), all_rows=True)
            changed = pa.concat_tables([changed, back])
            new_hashes = column(changed, "new_hash", ABSENT)
            enters = np.append(enters, new_hashes[len(enters) :] != ABSENT)

    refuse = encoding.refusal(state, changed["id"])
    classes, new_classes = encoding.classes(state, changed["new_class"], refuse)
    old_granules = column(changed, "old_granule")
    old_classes = classes.index_of_code.astype(np.int16)[column(changed, "old_class")]
    evicted_classes = classes.index_of_code[frontier.codes[evicted]] if frontier else evicted
    gained, lost = new_classes[enters], np.concatenate([old_classes[old_granules > 0], evicted_classes])
    count = len(classes.code_at)
    after = classes.changed_by(np.bincount(gained, minlength=count) - np.bincount(lost, minlength=count))
    encoding.check_class_count(state, len(after.present))
    return Delta(
        keys=changed["id"],
        positions=changed["position"],
        old_hashes=column(changed, "old_hash", ABSENT),
        new_hashes=new_hashes,
        old_granules=old_granules,
        old_classes=old_classes,
        enters=enters,
        new_points=encoding.points(state, changed, refuse),
        new_classes=new_classes,
        evicted_keys=arrow.take(frontier.keys if frontier else changed["id"], evicted),
        evicted_granules=frontier.granules[evicted] if frontier else evicted,
        evicted_classes=evicted_classes,
        frontier=frontier,
        classes_before=classes,
        classes_after=after,
    )


def column(images: pa.Table, name: str, null: int = 0) -> np.ndarray:
    """Return a column of integers. One that is all NULL takes no memory."""
    values = images[name]
    if values.null_count == len(values) > _FEW_ROWS:
        return np.broadcast_to(np.int64(null), len(values))
    return arrow.to_numpy(values, null)


def check_positions(state: ModelState, changed: pa.Table) -> None:
    if changed["position"].null_count > changed["new_hash"].null_count:
        definition = state.definition
        assert definition.order and definition.window
        fault = "NULL or infinite" if definition.window.duration else "NULL"
        key = changed.filter(changed["new_hash"].is_valid())
        key = key.filter(key["position"].is_null())["id"][0]
        raise UnfitError(
            f'In the row of "{definition.table}" with {definition.key.name} {key}, "{definition.order.name}" is '
            f'{fault}, so the window of model "{definition.name}" has no place for it.\nGive it a value.'
        )
