"""Counting neighbours under subsets of the attributes, by whichever means costs least."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rsdb.kernels import cluster, dispatch
from rsdb.reducts import merging, pairs, partitions, remote
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Bands, Plan, Probe
from rsdb.settings.definition import Definition

if TYPE_CHECKING:
    from rsdb.reducts.distances import Distances

_WORK_PER_PAIR = 4
_MOST_MERGED = 3
_CROWD = 4_000  # So many neighbours cost a case as much as its part of a tree.
_SAMPLE = 16
_FEWEST_FOR_DISTANCES = 64
_MOST_CASES_FOR_DISTANCES = 6_000  # At most 290 MB.


class Counter:
    def __init__(self, definition: Definition) -> None:
        self._rule = definition.relation.strict().rule(definition.attributes)
        self._model_budget = definition.space.rule.budget
        self._work_in_numpy = 0
        self._distances: dict[bytes, Distances] = {}

    def count(self, probe: Probe, bands: Bands, targets: Cases, sources: Cases) -> np.ndarray:
        """[variant, cone, band, target]: the summed weights of the sources in each target's neighbourhood.

        Cases that `partitions.coded` has numbered are counted only among themselves.
        """
        counts, penalty = bands.blank(probe, len(targets)), self._rule.penalty
        if len(targets) == 0 or len(sources) == 0:
            return counts
        if targets.columns.dtype.kind == "i":
            assert targets is sources
            partitions.count(probe, targets, counts[:, 0])
            return counts
        plan, pair_count = self._plan(probe, bands), len(targets) * len(sources) * len(bands.of)
        if self._is_crowded(probe, bands, targets, sources):
            merging.count(self._rule, probe, bands, targets, sources, counts)
        elif workers := cluster.for_work(_work(probe, pair_count)):
            remote.count(workers, penalty, plan, targets, sources, bands.of, counts)
        elif self._is_large(probe, pair_count):
            from rsdb.reducts import compiled

            compiled.count(penalty, plan, targets, sources, bands.of, counts)
        else:
            for cone, own in enumerate(bands.of):
                pairs.count(penalty, plan, targets, sources, cone, own, counts[:, cone])
        return counts

    def count_in_series(self, probe: Probe, bands: Bands, cases: Cases) -> np.ndarray | None:
        """Like `count` among the same cases each time, from what the last probe left; None where that is no gain."""
        rule, key = self._rule, bands.of.tobytes()
        if key not in self._distances:
            is_wide = rule.budget > 0 and len(rule.parameters) >= _FEWEST_FOR_DISTANCES
            if not (is_wide and 0 < len(cases) <= _MOST_CASES_FOR_DISTANCES and self._is_large(probe, len(cases) ** 2)):
                return None
            from rsdb.reducts.distances import Distances

            self._distances[key] = Distances(rule, bands, cases)
        return self._distances[key].count(probe)

    def _plan(self, probe: Probe, bands: Bands) -> Plan:
        return Plan(
            base=np.array(probe.base, np.int64),
            toggled=np.array(probe.toggled, np.int64),
            dropping=probe.dropping,
            parameters=np.asarray(self._rule.parameters, float),
            budget=float(self._model_budget if probe.as_model else self._rule.budget),
            excusing_budget=float(self._model_budget if bands.excuses else -1),
        )

    def _is_crowded(self, probe: Probe, bands: Bands, targets: Cases, sources: Cases) -> bool:
        """Whether the subsets are narrow, and a sample of the targets has very many neighbours under the base."""
        widest = len(probe.base) + bool(probe.toggled and not probe.dropping)
        if widest > _MOST_MERGED or min(len(targets), len(sources)) < _CROWD or bands.excuses or probe.as_model:
            return False
        sample = targets.where(np.arange(len(targets)) % (len(targets) // _SAMPLE + 1) == 0)
        alike = replace(sources, weights=np.ones(len(sources), np.int64))
        base = Probe(probe.base[: len(probe.base) - probe.dropping])
        counts = bands.blank(base, len(sample))
        pairs.count(self._rule.penalty, self._plan(base, bands), sample, alike, 0, bands.of[0], counts[:, 0])
        return counts.sum() * len(targets) >= _CROWD * len(sample) * len(sources)

    def _is_large(self, probe: Probe, pair_count: int) -> bool:
        """A search makes many passes, so those that are behind it count towards loading the kernel too."""
        work = _work(probe, pair_count)
        self._work_in_numpy += work
        expected_work = work // 2 + self._work_in_numpy // 8
        return dispatch.choose(("subsets", self._rule.penalty), work, expected_work) == "compiled"


def _work(probe: Probe, pair_count: int) -> int:
    return pair_count * (len(probe.base) + 2 * len(probe.toggled) + _WORK_PER_PAIR)
