"""Why a reduct has the attributes that it has."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.reducts.goal import names_of
from rsdb.reducts.judge import Dependency, weighed
from rsdb.reducts.probe import Probe
from rsdb.reducts.problem import Problem


def steps(problem: Problem, subset: Sequence[int]) -> pa.Table:
    """One row for each attribute, on the subset that ends with it. Truth values are 0 and 1."""
    cases, judge = problem.cases, Dependency(problem.definition, problem.judge.classes)
    lost, certain, conflicts = np.empty((3, len(subset) + 1), np.int64)
    for length in range(len(subset) + 1):
        probe = Probe(subset[:length])
        counts = problem.count(probe, judge.bands)
        own = counts if np.array_equal(judge.bands.of, problem.judge.bands.of) else problem.count(probe)
        lost[length] = problem.judge.lost(own, cases, problem.stakes)[0]
        certain[length] = weighed(judge.certain(counts, cases.places)[0], cases.weights)
        conflicts[length] = weighed(judge.conflicts(counts)[0, 0], cases.weights)
    objects = int(cases.weights.sum())
    dispensable = problem.dispensable(range(problem.width), subset)
    return arrow.table(
        rank=np.arange(1, len(subset) + 1),
        attribute=arrow.from_texts(names_of(problem.definition, subset)),
        gain=-np.diff(lost),
        lost=lost[1:],
        dependency=certain[1:] / objects if objects else np.ones(len(subset)),
        entropy=conflicts[1:] / max(objects, 1) ** 2,
        core=np.isin(subset, dispensable, invert=True).astype(np.int8),
        sufficient=(lost[1:] <= problem.allowed).astype(np.int8),
    )
