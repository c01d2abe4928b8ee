"""What is stored of a tracked reduct: its attributes, what they lose, and under dependency each group's counts.

An update only appends signed differences to `reduct_counts`, so a group's counts are the sum of its rows.
Once the table has about doubled, it is rewritten with at most one row for each group.
"""

import math
from dataclasses import dataclass
from string.templatelib import Template
from typing import NamedTuple

import numpy as np

from rsdb.db import arrow
from rsdb.db.batch import insertion
from rsdb.db.sql_text import Sql
from rsdb.kernels.subsets.inputs import Groups, SubsetFamily
from rsdb.kernels.tally import run_starts
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.measures import Measure
from rsdb.state.classes import Classes
from rsdb.state.granules import among
from rsdb.state.model_state import ModelState

_CODE_BITS = 16
_SLACK = 5_000  # Rows. A table this small is not worth compacting.


class LossSums(NamedTuple):
    """The sums over all groups that show whether a subset is a reduct. A change adds only its own groups' part."""

    held: int
    lost: np.ndarray  # Under the reduct, then under it without each attribute that may go.

    @classmethod
    def of(cls, measure: Measure, counts: np.ndarray, groups: Groups) -> LossSums:
        """Compute the sums from the counts under `Tracked.families`."""
        references, subsets = np.split(counts, [len(measure.references)])
        baseline = measure.baseline(references, groups)
        return cls(measure.held(references, groups), measure.lost(subsets, groups, baseline))

    def plus(self, other: LossSums, sign: int = 1) -> LossSums:
        return LossSums(self.held + sign * other.held, self.lost + sign * other.lost)


@dataclass(frozen=True)
class Tracked:
    """A tracked reduct, as the indexes of its attributes."""

    goal: Goal
    subset: list[int]

    @classmethod
    def of(cls, state: ModelState) -> Tracked:
        """Read the stored reduct. An attribute may be gone, since a new relation can join two columns into one."""
        saved, index = state.totals.reduct, {name: i for i, name in enumerate(names_of(state.definition))}
        assert saved
        return cls(Goal.from_json(state.definition, saved), [index[name] for name in saved["names"] if name in index])

    def families(self, measure: Measure) -> list[SubsetFamily]:
        may_go = [attribute for attribute in self.subset if attribute not in self.goal.include]
        return [*measure.references, SubsetFamily(self.subset, may_go, dropping=True)]

    def is_reduct(self, measure: Measure, sums: LossSums) -> bool:
        sufficient = sums.lost <= self.goal.allowed(measure.whole(sums.held))
        return bool(sufficient[0] and not sufficient[1:].any())


def read_sums(state: ModelState) -> LossSums:
    assert state.totals.reduct
    return LossSums(state.totals.reduct["held"], np.array(state.totals.reduct["lost"]))


def set_sums(state: ModelState, sums: LossSums) -> None:
    """Put the sums in the totals, which the caller saves."""
    assert state.totals.reduct
    state.totals.reduct = state.totals.reduct | {"held": sums.held, "lost": sums.lost.tolist()}


def clear(state: ModelState) -> None:
    for part in ("reduct", "reduct_counts"):
        state.session.run(t"DELETE FROM {state.table(part)}")


def replace(state: ModelState, tracked: Tracked, sums: LossSums) -> None:
    """Store another reduct, which has no counts yet. The caller saves the totals."""
    clear(state)
    if names := names_of(state.definition, tracked.subset):
        rows = arrow.table(attribute=arrow.from_texts(names), rank=np.arange(1, len(names) + 1))
        state.session.run(t"INSERT INTO {state.table('reduct')} FROM {rows}")
    state.totals.reduct = {**tracked.goal.to_json(state.definition), "names": names}
    set_sums(state, sums)


def read_counts(state: ModelState, groups: Groups, classes: Classes, shape: tuple[int, ...]) -> np.ndarray:
    """Return the groups' counts, with the groups along the last axis. A new group has counts of 0."""
    keys, counts = _keys(groups, classes), np.zeros((len(groups), math.prod(shape)), np.int32)
    stored_keys, stored = _read(state, among(Sql("granule"), np.unique(groups.granules)))
    if len(stored):
        rows = np.searchsorted(stored_keys, keys)
        is_stored = stored_keys.take(rows, mode="clip") == keys
        counts[is_stored] = stored[rows[is_stored]]
    return counts.T.reshape(*shape, len(groups))


def add_counts(state: ModelState, groups: Groups, classes: Classes, counts: np.ndarray) -> None:
    """Add to the groups' counts. Those of a group that is gone must come to 0. The caller saves the totals."""
    assert state.totals.reduct
    added = _append(state, *_summed(_keys(groups, classes), _by_group(counts)))
    compacted = state.totals.reduct.get("compacted_rows", added)
    rows = state.totals.reduct.get("rows", 0) + added
    if rows > 2 * compacted + _SLACK:
        everything = _read(state, t"true")
        state.session.run(t"DELETE FROM {state.table('reduct_counts')}")
        rows = compacted = _append(state, *everything)
    state.totals.reduct = state.totals.reduct | {"rows": rows, "compacted_rows": compacted}


def holds_counts(state: ModelState, groups: Groups, classes: Classes, counts: np.ndarray) -> bool:
    """Return whether the table holds these counts and no others."""
    expected, stored = _summed(_keys(groups, classes), _by_group(counts)), _read(state, t"true")
    return all(np.array_equal(a.ravel(), b.ravel()) for a, b in zip(expected, stored, strict=True))


def _keys(groups: Groups, classes: Classes) -> np.ndarray:
    return groups.granules << _CODE_BITS | classes.code_at[groups.class_indexes]


def _by_group(counts: np.ndarray) -> np.ndarray:
    return counts.reshape(math.prod(counts.shape[:-1]), counts.shape[-1]).T


def _summed(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in order, with the sum of each one's rows. Sums of 0 are left out."""
    order = np.argsort(keys, kind="stable")
    keys, rows = keys[order], rows[order]
    if len(starts := run_starts(keys)) < len(keys):
        keys, rows = keys[starts], np.add.reduceat(rows, starts, dtype=np.int32)
    kept = rows.any(axis=1)
    return keys[kept], rows[kept]


def _append(state: ModelState, keys: np.ndarray, rows: np.ndarray) -> int:
    if len(keys):
        granules, codes = np.divmod(keys, 1 << _CODE_BITS)
        table = arrow.table(granule=granules, code=codes, counts=arrow.from_matrix(rows))
        state.session.run(insertion(state.table("reduct_counts"), table))
    return len(keys)


def _read(state: ModelState, where: Template) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys and the counts of the stored groups that meet a condition, as `_summed` does."""
    found = state.session.arrow(t"SELECT granule, class, counts FROM {state.table('reduct_counts')} WHERE {where}")
    keys = arrow.to_numpy(found["granule"]) << _CODE_BITS | arrow.to_numpy(found["class"])
    blobs = map(arrow.blob_parts, filter(len, found["counts"].chunks))
    rows = [data[offsets[0] : offsets[-1]].view(np.int32).reshape(len(offsets) - 1, -1) for offsets, data in blobs]
    return _summed(keys, np.concatenate(rows) if rows else np.empty((0, 0), np.int32))
