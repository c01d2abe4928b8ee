"""A model's calls for checking and changing it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rsdb.change import Change
from rsdb.maintenance import building, verify
from rsdb.maintenance.apply import Outcome
from rsdb.model.handle import Handle
from rsdb.relations import Relation
from rsdb.settings import create
from rsdb.settings.configure import configured
from rsdb.settings.definition import Definition
from rsdb.settings.policy import Policy
from rsdb.settings.thresholds import Thresholds
lazy from rsdb.report import measuring
lazy from rsdb.report.status import Status


class Upkeep(Handle):
    @property
    def definition(self) -> Definition:
        """All the stored settings, including those that rsdb picked or fitted."""
        return self._stored().definition

    @property
    def positive(self) -> str | None:
        """The class that the thresholds are for, as text. If it is None, every class gets them."""
        return self.definition.positive

    @property
    def min_neighbors(self) -> int | None:
        """The fewest labelled objects on which `decide` judges a row."""
        return self.definition.min_neighbors

    def status(self) -> Status:
        """Return the model's settings, whether it is fresh, and what may be wrong with it. Nothing is written."""
        return measuring.measure_status(self._stored())

    def verify(self) -> bool:
        """Compare the stored state with a fresh computation. Return True, or raise an error with the differences."""
        self._fresh()
        with self._session.transaction():  # All its reads must see one snapshot.
            state = self._stored()
            verify.verify(state, self._table(state))
        return True

    def rebuild(self, rescale: bool = False) -> Change:
        """Compute the model afresh.

        Args:
            rescale: Also fit the scale, the bins and a picked radius to today's rows.
        """

        def work() -> Change:
            state = self._stored()
            table = self._table(state)
            definition = create.retyped(state.definition, table)
            if rescale:
                definition = create.rescaled(self._session, table, definition)
            return self._triggers.rebuild(state, table, definition)

        self._session.require_writable()
        return self._session.atomically(work)

    def configure(
        self,
        relation: Relation | None = None,
        thresholds: Thresholds | None = None,
        class_thresholds: Mapping[Any, Thresholds] | None = None,
        *,
        positive: Any = None,
        min_neighbors: int | str | None = None,
    ) -> Change:
        """Change the settings that are given. A new relation counts afresh on the same scale; all else only relabels.

        Args:
            relation: The new relation.
            thresholds: The new thresholds.
            class_thresholds: Thresholds for single classes, which replace all earlier ones.
            positive: The one of two classes that `thresholds` are for, or "" for none.
            min_neighbors: The fewest labelled objects on which `decide` judges a row, or "auto" for the default.
                Unless a number was ever given, every call picks the default again.

        >>> db = rsdb.connect()
        >>> _ = db.load("loans", rsdb.datasets.loans(500))
        >>> model = db.create_model("loans", "defaulted")
        >>> _ = model.configure(thresholds=rsdb.Thresholds(0.8, 0.05))
        >>> model.positive, model.min_neighbors
        ('true', 40)
        """
        policy = Policy(
            thresholds=thresholds, class_thresholds=class_thresholds, positive=positive, min_neighbors=min_neighbors
        )
        return self._reconfigure(relation, policy, repick=True)

    def _reconfigure(self, relation: Relation | None, policy: Policy, repick: bool) -> Change:
        """`repick` says whether a default `min_neighbors` is picked again."""

        def work() -> Change:
            state = self._stored()
            table, version = self._table(state), state.version
            definition = configured(self._session, table, state.definition, relation, policy)
            if repick and definition.min_neighbors_was_picked:
                definition = replace(definition, min_neighbors=None)
            if definition.relation != state.definition.relation:
                return self._triggers.rebuild(state, table, definition)
            definition = create.with_min_neighbors(definition, sum(entry.members for entry in state.totals.classes))
            if definition.to_json() != state.definition.to_json():
                building.relabel(state, definition)
            return self._triggers.change(state, version, Outcome())

        self._session.require_writable()
        if relation is None or relation == self.relation:
            self._fresh()
        return self._session.atomically(work)
