"""The labelled objects that rules are learnt from and counted on, with their regions."""

from functools import lru_cache

import numpy as np

from rsdb.db import arrow
from rsdb.db.sql_text import joined
from rsdb.relations.targets import Target
from rsdb.rules import axes, bits
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import Condition
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_CACHED_CONDITIONS = 256


class Objects:
    """They lie in the order of their rows' hashes, so the first few of any set are a fair sample of it."""

    def __init__(self, state: ModelState) -> None:
        definition, classes = state.definition, Classes(state.definition, state.totals.classes)
        self.definition, self.monotone = definition, definition.relation.targets.is_ordered
        self.classes = list(classes.present.values())
        self.targets = definition.relation.targets.of(classes.present)

        reads = [axes.reads(attribute) for attribute in definition.attributes]
        columns = joined(f"{sql} AS _rsdb_{part}{n}" for n, parts in enumerate(reads) for part, sql in parts.items())
        tables = {"source": state.source, "objects": state.table("objects")}
        found = state.session.arrow("rules/read_objects", key=definition.key_sql, columns=columns, **tables)
        self.axes = [
            axes.axis(attribute, {part: found[f"_rsdb_{part}{n}"] for part in reads[n]}, self.monotone)
            for n, attribute in enumerate(definition.attributes)
        ]
        self.codes = np.column_stack([axis.codes for axis in self.axes])
        self.nominal = np.array([attribute.nominal for attribute in definition.attributes])
        self.all = bits.pack(np.ones(len(found), bool))
        self.meeting = lru_cache(_CACHED_CONDITIONS)(self._meeting)

        self._places = classes.index_of_code[arrow.to_numpy(found["class"])].astype(np.int16)
        self._granules = arrow.to_numpy(found["granule"])
        self._granule_limit = state.totals.last_granule + 1
        labels = state.session.arrow("rules/read_labels", counts=state.table("counts"), targets=state.table("targets"))
        self._ranks, self._blanks, self._labelled, self._regions = map(arrow.to_numpy, labels.columns)

    def members(self, target: Target) -> Bits:
        return bits.pack((self._places >= target.first) & (self._places <= target.last))

    def regions(self, target: Target) -> np.ndarray:
        """Each object's region code."""
        rank = self.targets.index(target)
        start, stop = np.searchsorted(self._ranks, np.array([rank, rank + 1], self._ranks.dtype))
        by_granule = np.full(self._granule_limit, self._blanks[start], np.int8)
        by_granule[self._labelled[start:stop]] = self._regions[start:stop]
        return by_granule.take(self._granules)

    def _meeting(self, condition: Condition) -> Bits:
        return bits.pack(self.axes[condition.axis].meets(condition))
