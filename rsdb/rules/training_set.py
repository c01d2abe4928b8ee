"""Reads the labelled objects that rules are learnt from, and their regions."""

from functools import lru_cache

import numpy as np

from rsdb.db import arrow
from rsdb.db.sql_text import joined
from rsdb.relations.targets import Target
from rsdb.rules import bits, coding
from rsdb.rules.bits import Bits
from rsdb.rules.conditions import Condition
from rsdb.state import counts
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_CACHED_CONDITIONS = 256


class TrainingSet:
    """A model's labelled objects. They are sorted by row hash, so the first few of any set are a fair sample of it."""

    def __init__(self, state: ModelState, sample_size: int) -> None:
        self.sample_size = sample_size
        definition, classes = state.definition, Classes(state.definition, state.totals.classes)
        self.definition, self.monotone = definition, definition.relation.targets.is_ordered
        self.classes = list(classes.present.values())
        self.targets = definition.relation.targets.of(classes.present)

        reads = [coding.expressions(attribute) for attribute in definition.attributes]
        named = {f"_rsdb_{part}{n}": sql for n, parts in enumerate(reads) for part, sql in parts.items()}
        columns = joined(t"{sql} AS {alias:name}" for alias, sql in named.items())
        tables = {"source": state.source, "objects": state.table("objects")}
        found = state.session.arrow("rules/read_objects", key=definition.key_sql, columns=columns, **tables)
        self.attributes = [
            coding.encode(attribute, {part: found[f"_rsdb_{part}{n}"] for part in reads[n]}, self.monotone)
            for n, attribute in enumerate(definition.attributes)
        ]
        self.codes = np.column_stack([coded.codes for coded in self.attributes])
        self.nominal = np.array([attribute.nominal for attribute in definition.attributes])
        self.all = bits.pack(np.ones(len(found), bool))
        self.meeting = lru_cache(_CACHED_CONDITIONS)(self._meeting)

        self._class_indexes = classes.index_of_code[arrow.to_numpy(found["class"])].astype(np.int16)
        self._granules = arrow.to_numpy(found["granule"])
        self._granule_limit = state.totals.last_granule + 1
        labels = state.session.arrow(
            "rules/read_labels", counts=counts.summed_sql(state), targets=state.table("targets")
        )
        self._ranks, self._defaults, self._stored_granules, self._regions = map(arrow.to_numpy, labels.columns)

    def members(self, target: Target) -> Bits:
        return bits.pack((self._class_indexes >= target.first) & (self._class_indexes <= target.last))

    def regions(self, target: Target) -> np.ndarray:
        """Return each object's region code for one class or union."""
        rank = self.targets.index(target)
        start, stop = np.searchsorted(self._ranks, np.array([rank, rank + 1], self._ranks.dtype))
        by_granule = np.full(self._granule_limit, self._defaults[start], np.int8)
        by_granule[self._stored_granules[start:stop]] = self._regions[start:stop]
        return by_granule.take(self._granules)

    def _meeting(self, condition: Condition) -> Bits:
        return bits.pack(self.attributes[condition.attribute].meets(condition))
