"""What is stored of a tracked reduct: its attributes, what they lose, and under dependency each group's counts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.kernels.subsets.inputs import Groups, SubsetFamily
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.measures import Measure
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_CODE_BITS = 16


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


def set_totals(state: ModelState, tracked: Tracked, sums: LossSums) -> None:
    """Put the reduct and its sums in the totals, which the caller saves."""
    names, lost = names_of(state.definition, tracked.subset), sums.lost.tolist()
    state.totals.reduct = {**tracked.goal.to_json(state.definition), "names": names, "held": sums.held, "lost": lost}


def clear(state: ModelState) -> None:
    for part in ("reduct", "reduct_counts"):
        state.session.run(t"DELETE FROM {state.table(part)}")


def write_names(state: ModelState, names: list[str]) -> None:
    if names:
        rows = arrow.table(attribute=arrow.from_texts(names), rank=np.arange(1, len(names) + 1))
        state.session.run(t"INSERT INTO {state.table('reduct')} FROM {rows}")


def counts_table(groups: Groups, classes: Classes, counts: np.ndarray) -> pa.Table:
    blobs = arrow.from_matrix(counts.reshape(math.prod(counts.shape[:-1]), len(groups)).T)
    return arrow.table(granule=groups.granules, code=classes.code_at[groups.class_indexes], counts=blobs)


def write_counts(state: ModelState, groups: Groups, classes: Classes, counts: np.ndarray) -> None:
    if len(groups):
        rows = counts_table(groups, classes, counts)
        state.session.run(t"INSERT INTO {state.table('reduct_counts')} FROM {rows}")


def take_counts(state: ModelState, groups: Groups, classes: Classes, shape: tuple[int, ...]) -> np.ndarray:
    """Remove the counts of whole granules from the table, and return them. A new group has counts of 0."""
    table, among = state.table("reduct_counts"), arrow.table(value=np.unique(groups.granules))
    found = state.session.arrow(t"DELETE FROM {table} WHERE granule IN (FROM {among}) RETURNING granule, class, counts")
    keys = groups.granules << _CODE_BITS | classes.code_at[groups.class_indexes]
    stored_keys = arrow.to_numpy(found["granule"]) << _CODE_BITS | arrow.to_numpy(found["class"])
    order = np.argsort(keys)
    rows, done = order[np.searchsorted(keys, stored_keys, sorter=order)], 0
    counts = np.zeros((len(groups), np.prod(shape)), np.int32)
    for chunk in filter(len, found["counts"].chunks):
        offsets, data = arrow.blob_parts(chunk)
        counts[rows[done : done + len(chunk)]] = data[offsets[0] : offsets[-1]].view(np.int32).reshape(len(chunk), -1)
        done += len(chunk)
    return counts.T.reshape(*shape, len(groups))
