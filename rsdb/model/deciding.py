"""A model's calls that judge new rows, and how well it does so."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from duckdb import DuckDBPyRelation

from rsdb.arguments import exact, whole
from rsdb.errors import Error
from rsdb.io import ReadOptions
from rsdb.model import candidates
from rsdb.model.upkeep import Upkeep
from rsdb.settings.thresholds import Thresholds
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions, every
from rsdb.state.results import regions_table

if TYPE_CHECKING:
    from rsdb.decisions.evidence import Evidence
    from rsdb.decisions.explanation import Explanation


class Deciding(Upkeep):
    def predict(self, rows: Any, **reading: Any) -> DuckDBPyRelation:
        """The columns of `regions` for rows, as if they were unlabelled objects. Nothing is stored."""
        state, given, found = self._evidence(rows, 0, **reading)
        height, cones = len(given.rows), [cone.take(given.rows) for cone in found.cones]
        regions = Regions(state.definition, Classes.of(state).present, cones, height)
        cells = every(np.arange(height), np.arange(len(regions.targets)))
        table = regions_table(given.keys, np.zeros(height, bool), regions, *cells)
        return self._session.as_relation(table).project(f"* REPLACE (id::{given.key_type} AS id)")

    def decide(self, rows: Any, min_neighbors: int = 10, **reading: Any) -> DuckDBPyRelation:
        """`id, decision, probability, size, reason, widened` for each row. A NULL decision is a deferral.

        Under `Neighborhood` and `Tolerance`, a row with fewer than `min_neighbors` labelled neighbours is
        judged on so many nearest ones instead, unless it has a category that no labelled object has.
        """
        from rsdb.decisions import verdicts

        state, given, found = self._evidence(rows, min_neighbors, **reading)
        classes = Classes.of(state).present
        table = verdicts.judge(state.definition, classes, found).take(given.rows).table(given.keys, classes)
        return self._session.as_relation(table).project(
            f"* REPLACE (id::{given.key_type} AS id, widened::BOOLEAN AS widened)"
        )

    def explain(self, key_or_row: Any, min_neighbors: int = 10, **reading: Any) -> Explanation:
        """What `decide` says of one row, or of the object with that key, and the neighbours and counts behind it."""
        from rsdb.decisions import explanation

        min_neighbors = whole(min_neighbors, "min_neighbors", 0)
        with self._snapshot() as state:
            if not _is_rows(key_or_row):
                point, is_labelled = candidates.find(state, self._table(state), key_or_row)
                return explanation.explain(state, point, min_neighbors, is_labelled)
            given = candidates.read(state, self._table(state), key_or_row, ReadOptions(**reading))
            if len(given.rows) != 1:
                raise Error(f"explain takes one row, and was given {len(given.rows):,}. For many, use decide.")
            return explanation.explain(state, given.distinct, min_neighbors, is_labelled=False)

    def evaluate(self, min_neighbors: int = 10) -> DuckDBPyRelation:
        """How `decide` fares on each labelled object when that is left out: a row for each class, then one for all."""
        from rsdb.decisions import evaluation

        min_neighbors = whole(min_neighbors, "min_neighbors", 0)
        with self._snapshot() as state:
            return self._session.as_relation(evaluation.evaluate(state, min_neighbors))

    def tune(
        self,
        max_error: float | None = None,
        apply: bool = False,
        *,
        min_neighbors: int = 10,
        radii: Iterable[float] | None = None,
        thresholds: Iterable[Thresholds] | None = None,
        sample: int | None = 20_000,
    ) -> DuckDBPyRelation:
        """Leave-one-out error against deferral, with a row for each radius and thresholds.

        With `max_error`, the row that defers least within it is `picked`, and `apply` configures the model so.
        At most `sample` objects are tried, each against all the others.
        """
        from rsdb.decisions import tuning

        min_neighbors = whole(min_neighbors, "min_neighbors", 0)
        sample = None if sample is None else whole(sample, "sample", 1)
        limit = None if max_error is None else exact(max_error, "max_error")
        if limit is not None and not 0 <= limit <= 1:
            raise Error(f"max_error is {max_error}, which is no share. Choose one from 0 to 1, such as 0.05.")
        if apply and limit is None:
            raise Error("There is no setting to apply, because none was picked. Give max_error (--max-error) too.")
        with self._snapshot() as state:
            tried = tuning.tune(state, min_neighbors, sample, radii, thresholds)
        picked = None if limit is None else tried.pick(limit)
        if picked and apply:
            self.configure(picked.definition.relation, picked.definition.thresholds, picked.definition.class_thresholds)
        table = self._session.as_relation(tried.table(picked))
        return table.project("* REPLACE (current::BOOLEAN AS current, picked::BOOLEAN AS picked)")

    def _evidence(
        self, rows: Any, min_neighbors: int, **reading: Any
    ) -> tuple[ModelState, candidates.Candidates, Evidence]:
        from rsdb.decisions import evidence

        min_neighbors = whole(min_neighbors, "min_neighbors", 0)
        with self._snapshot() as state:
            given = candidates.read(state, self._table(state), rows, ReadOptions(**reading))
            return state, given, evidence.gather(state, given.distinct, min_neighbors)[0]


def _is_rows(given: Any) -> bool:
    """Text is a key here, so a file must be given as a `Path`."""
    is_collection = hasattr(given, "__len__") and not isinstance(given, str | bytes)
    return is_collection or isinstance(given, os.PathLike)
