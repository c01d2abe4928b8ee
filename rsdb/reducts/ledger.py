"""What is stored of a tracked reduct: the attributes, what they lose, and under dependency each case's counts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.reducts.cases import Cases
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.judge import Measure
from rsdb.reducts.probe import Probe
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_CODE_BITS = 16


class Balance(NamedTuple):
    """Sums over cases, so a change moves them by its own cases' part."""

    held: int
    lost: np.ndarray  # Under the reduct, then under it without each attribute that may go.

    @classmethod
    def of(cls, judge: Measure, counts: np.ndarray, cases: Cases) -> Balance:
        """From counts under `Tracked.probes`."""
        references, subsets = np.split(counts, [len(judge.references)])
        return cls(judge.held(references, cases), judge.lost(subsets, cases, judge.stakes(references, cases)))

    def plus(self, other: Balance, sign: int = 1) -> Balance:
        return Balance(self.held + sign * other.held, self.lost + sign * other.lost)


@dataclass(frozen=True)
class Tracked:
    goal: Goal
    subset: list[int]

    @classmethod
    def of(cls, state: ModelState) -> Tracked:
        """After a change of relation, an attribute may be gone: two columns can become one fuzzy attribute."""
        saved, index = state.totals.reduct, {name: i for i, name in enumerate(names_of(state.definition))}
        assert saved
        return cls(Goal.from_json(state.definition, saved), [index[name] for name in saved["names"] if name in index])

    def probes(self, judge: Measure) -> list[Probe]:
        may_go = [attribute for attribute in self.subset if attribute not in self.goal.include]
        return [*judge.references, Probe(self.subset, may_go, dropping=True)]

    def is_reduct(self, judge: Measure, balance: Balance) -> bool:
        sufficient = balance.lost <= self.goal.allowed(judge.whole(balance.held))
        return bool(sufficient[0] and not sufficient[1:].any())


def read_balance(state: ModelState) -> Balance:
    assert state.totals.reduct
    return Balance(state.totals.reduct["held"], np.array(state.totals.reduct["lost"]))


def note(state: ModelState, tracked: Tracked, balance: Balance) -> None:
    """In the totals, which the caller saves."""
    names, sums = names_of(state.definition, tracked.subset), {"held": balance.held, "lost": balance.lost.tolist()}
    state.totals.reduct = {**tracked.goal.to_json(state.definition), "names": names, **sums}


def clear(state: ModelState) -> None:
    for part in ("reduct", "reduct_counts"):
        state.session.run("tables/delete_all", table=state.table(part))


def write_names(state: ModelState, names: list[str]) -> None:
    if names:
        rows = arrow.table(attribute=arrow.from_texts(names), rank=np.arange(1, len(names) + 1))
        state.session.run("tables/append", table=state.table("reduct"), rows=rows)


def counts_table(cases: Cases, classes: Classes, counts: np.ndarray) -> pa.Table:
    blobs = arrow.from_matrix(counts.reshape(math.prod(counts.shape[:-1]), len(cases)).T)
    return arrow.table(granule=cases.granules, code=classes.code_at[cases.places], counts=blobs)


def write_counts(state: ModelState, cases: Cases, classes: Classes, counts: np.ndarray) -> None:
    if len(cases):
        rows = counts_table(cases, classes, counts)
        state.session.run("tables/append", table=state.table("reduct_counts"), rows=rows)


def take_counts(state: ModelState, cases: Cases, classes: Classes, shape: tuple[int, ...]) -> np.ndarray:
    """Remove the counts of whole granules from the table, and return them. A new case's are 0."""
    among = arrow.table(value=np.unique(cases.granules))
    found = state.session.arrow("reducts/take_counts", table=state.table("reduct_counts"), among=among)
    keys = cases.granules << _CODE_BITS | classes.code_at[cases.places]
    stored_keys = arrow.to_numpy(found["granule"]) << _CODE_BITS | arrow.to_numpy(found["class"])
    order = np.argsort(keys)
    rows, done = order[np.searchsorted(keys, stored_keys, sorter=order)], 0
    counts = np.zeros((len(cases), np.prod(shape)), np.int32)
    for chunk in filter(len, found["counts"].chunks):
        offsets, data = arrow.blob_parts(chunk)
        counts[rows[done : done + len(chunk)]] = data[offsets[0] : offsets[-1]].view(np.int32).reshape(len(chunk), -1)
        done += len(chunk)
    return counts.T.reshape(*shape, len(cases))
