"""Why a reduct has the attributes that it has."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.reducts.goal import names_of
from rsdb.reducts.measures import Dependency, weighted_sum
from rsdb.reducts.problem import Problem


def steps(problem: Problem, subset: Sequence[int]) -> pa.Table:
    """Return one row for each attribute, which describes the subset that ends with it. Truth values are 0 and 1."""
    groups, measure = problem.groups, Dependency(problem.definition, problem.measure.classes)
    lost, certain, conflicts = np.empty((3, len(subset) + 1), np.int64)
    for length in range(len(subset) + 1):
        family = SubsetFamily(subset[:length])
        counts = problem.count(family, measure.buckets)
        own = counts if np.array_equal(measure.buckets.of, problem.measure.buckets.of) else problem.count(family)
        lost[length] = problem.measure.lost(own, groups, problem.baseline)[0]
        certain[length] = weighted_sum(measure.certain(counts, groups.class_indexes)[0], groups.weights)
        conflicts[length] = weighted_sum(measure.conflicts(counts)[0, 0], groups.weights)
    objects = int(groups.weights.sum())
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
