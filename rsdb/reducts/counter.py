"""Counting neighbours under subsets of the attributes, by whichever means costs least."""

import numpy as np

from rsdb.definition.definition import Definition
from rsdb.kernels import search
from rsdb.kernels.rule import Penalty
from rsdb.reducts import pairs, partitions
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import Bands, Plan, Probe

_WORK_PER_PAIR = 4
_loaded: set[Penalty] = set()


class Counter:
    def __init__(self, definition: Definition) -> None:
        self._rule = definition.relation.strict().rule(definition.attributes)
        self._model_budget = definition.space.rule.budget
        self._work_in_numpy = 0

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
        plan = self._plan(probe, bands)
        if self._is_large(plan, len(targets) * len(sources) * len(bands.of)):
            from rsdb.reducts import compiled

            compiled.count(penalty, plan, targets, sources, bands.of, counts)
            _loaded.add(penalty)
        else:
            for cone, own in enumerate(bands.of):
                pairs.count(penalty, plan, targets, sources, cone, own, counts[:, cone])
        return counts

    def _plan(self, probe: Probe, bands: Bands) -> Plan:
        return Plan(
            base=np.array(probe.base, np.int64),
            toggled=np.array(probe.toggled, np.int64),
            dropping=probe.dropping,
            parameters=np.asarray(self._rule.parameters, float),
            budget=float(self._model_budget if probe.as_model else self._rule.budget),
            excusing_budget=float(self._model_budget if bands.excuses else -1),
        )

    def _is_large(self, plan: Plan, pair_count: int) -> bool:
        """A search makes many passes, so those that are behind it count towards loading the kernel too."""
        work = pair_count * (len(plan.base) + 2 * len(plan.toggled) + _WORK_PER_PAIR)
        if self._rule.penalty in _loaded:
            return work >= search.WORK_TO_USE_KERNEL
        self._work_in_numpy += work
        return work + self._work_in_numpy // 2 >= search.WORK_TO_LOAD_KERNEL
