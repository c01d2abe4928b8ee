"""A model's calls that judge new rows, and that measure how well it does so."""

from collections.abc import Iterable
from typing import Any, Unpack

from duckdb import DuckDBPyRelation

from rsdb.errors import Error
from rsdb.io import ReadingOptions, ReadOptions
from rsdb.model import candidates
from rsdb.model.upkeep import Upkeep
from rsdb.settings.thresholds import Thresholds
lazy from rsdb.decisions import answers, evaluation, explanation, picking, tuning


class Deciding(Upkeep):
    def predict(self, rows: Any, **reading: Unpack[ReadingOptions]) -> DuckDBPyRelation:
        """Return the regions that rows would be in as unlabelled objects, in the columns of `regions`.

        Args:
            rows: Rows in any form that `insert` takes. They are not stored.
            **reading: How to read a file.
        """
        with self._snapshot() as state:
            return answers.predict(state, candidates.read(state, self._table(state), rows, ReadOptions(**reading)))

    def decide(
        self, rows: Any, min_neighbors: int | None = None, *, details: bool = False, **reading: Unpack[ReadingOptions]
    ) -> DuckDBPyRelation:
        """Return `id, decision, probability, size, reason, widened` for each row. A NULL decision is a deferral.

        Args:
            rows: Rows in any form that `insert` takes. They are not stored.
            min_neighbors: Overrides the model's setting. A row with fewer labelled neighbours is judged on so many
                nearest objects, if the relation measures distance. 0 gives the plain rough-set answer.
            details: Add the columns `likeliest`, the most probable class, and `supports`, a map from each class to
                its number of objects among those that the row was judged on.
            **reading: How to read a file.

        >>> db = rsdb.connect()
        >>> _ = db.load("t", {"x": list(range(100)), "high": [x >= 50 for x in range(100)]})
        >>> model = db.create_model("t", "high", attributes=["x"], thresholds=rsdb.Thresholds(0.9, 0.1))
        >>> model.decide({"x": [5, 50, 5_000]}).project("decision, reason").fetchall()
        [('false', 'decided'), (None, 'conflict'), (None, 'no_evidence')]
        """
        with self._snapshot() as state:
            given = candidates.read(state, self._table(state), rows, ReadOptions(**reading))
            return answers.decide(state, given, min_neighbors, details)

    def explain(
        self, key_or_row: Any, min_neighbors: int | None = None, **reading: Unpack[ReadingOptions]
    ) -> explanation.Explanation:
        """Return what `decide` says of one row, with the neighbours and counts behind it.

        Args:
            key_or_row: An object's key, or one row. Text is a key, so a file must be given as a `Path`.
            min_neighbors: Overrides the model's setting, as for `decide`.
            **reading: How to read a file.
        """
        with self._snapshot() as state:
            point, is_labelled = candidates.one(state, self._table(state), key_or_row, ReadOptions(**reading))
            return explanation.explain(state, point, min_neighbors, is_labelled)

    def evaluate(self, min_neighbors: int | None = None) -> DuckDBPyRelation:
        """Decide each labelled object from all the others, and return the outcomes for each class and for all.

        Args:
            min_neighbors: Overrides the model's setting, as for `decide`.
        """
        with self._snapshot() as state:
            return self._session.as_relation(evaluation.evaluate(state, min_neighbors))

    def tune(
        self,
        max_error: float | None = None,
        apply: bool = False,
        *,
        max_class_error: float | None = None,
        confidence: float | None = None,
        min_neighbors: int | None = None,
        radii: Iterable[float] | None = None,
        thresholds: Iterable[Thresholds] | None = None,
        sample: int | None = 20_000,
    ) -> DuckDBPyRelation:
        """Evaluate many settings, and return a row for each with its error, deferral and cost.

        Thresholds that came from costs are never replaced, and the cheapest setting is `picked`. Without costs, the
        pick is the setting that defers least within the bounds.

        Args:
            max_error: The greatest share of wrong decisions.
            apply: Configure the model with the pick.
            max_class_error: The greatest share of wrong decisions among the members of any one class.
            confidence: The probability, such as 0.95, with which the bounds must hold for new rows.
            min_neighbors: The one value to try. The default is the model's own, and with costs several more.
            radii: The radii to try. By default they are drawn from the data.
            thresholds: The thresholds to try. The default is ten with `beta = 1 - alpha`, and with costs none.
            sample: The number of objects to try, each against all the others. None tries all.

        >>> db = rsdb.connect()
        >>> _ = db.load("loans", rsdb.datasets.loans(500))
        >>> model = db.create_model("loans", "defaulted")
        >>> model.tune(max_error=0.1, apply=True).filter("picked").project("error <= 0.1").fetchall()
        [(True,)]
        """
        bounds = picking.Bounds.of(max_error, max_class_error, confidence)
        with self._snapshot() as state:
            picks = bool(bounds) or state.definition.has_costs
            if apply and not picks:
                raise Error("There is no setting to apply, because none was picked. Give max_error (--max-error) too.")
            tried = tuning.tune(state, min_neighbors, sample, radii, thresholds)
        picked = picking.pick(tried.settings, state.definition, bounds) if picks else None
        if picked and apply:
            self._reconfigure(picked.definition.relation, picked.policy(state.definition), repick=False)
        table = self._session.as_relation(tried.table(picked))
        return table.project("* REPLACE (current::BOOLEAN AS current, picked::BOOLEAN AS picked)")
