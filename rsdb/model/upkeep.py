"""A model's calls for checking and changing it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rsdb.change import Change
from rsdb.definition import fitting
from rsdb.errors import Error, listed
from rsdb.maintenance import building, verification
from rsdb.maintenance.update import Outcome
from rsdb.model.handle import Handle
from rsdb.relations import Relation
from rsdb.state import naming
from rsdb.thresholds import Thresholds

if TYPE_CHECKING:
    from rsdb.status import Status


class Upkeep(Handle):
    def status(self) -> Status:
        """What the model is, whether it is fresh, and what may be wrong with it. Nothing is caught up or written."""
        from rsdb.status import survey

        return survey(self._stored())

    def verify(self) -> bool:
        """Compare the stored state with a fresh computation: `True`, or an error with the differences."""
        self._fresh()
        with self._session.transaction():  # One snapshot for all its reads.
            store = self._stored()
            verification.verify(store, self._table(store))
        return True

    def rebuild(self, rescale: bool = False) -> Change:
        """Compute the model afresh. `rescale` also fits the scale, bins and a picked radius to today's rows."""

        def work() -> Change:
            store = self._stored()
            table = self._table(store)
            definition = fitting.retyped(store.definition, table)
            if rescale:
                definition = fitting.rescaled(self._session, table, definition)
            return self._triggers.rebuild(store, table, definition)

        self._session.require_writable()
        return self._session.atomically(work)

    def configure(
        self,
        relation: Relation | None = None,
        thresholds: Thresholds | None = None,
        class_thresholds: Mapping[Any, Thresholds] | None = None,
    ) -> Change:
        """Change settings. New thresholds only relabel; a new relation counts afresh, on the frozen scale."""

        def work() -> Change:
            store = self._stored()
            version, definition = store.version, store.definition
            if thresholds is not None:
                definition = replace(definition, thresholds=fitting.instance(thresholds, Thresholds, "thresholds"))
            if relation is not None and relation != definition.relation:
                table, chosen = self._table(store), fitting.instance(relation, Relation, "relation")
                definition = fitting.with_relation(self._session, table, fitting.retyped(definition, table), chosen)
            if class_thresholds is not None:
                definition = naming.with_class_thresholds(store, definition, class_thresholds)
            elif definition.class_thresholds and definition.relation.cones != store.definition.relation.cones:
                raise Error(
                    f'Model "{self.name}" has thresholds for {listed(definition.class_thresholds)}, which the new '
                    "relation does not have: dominance has unions, and the others have classes.\n"
                    "Give new class_thresholds with it, or {} for none."
                )
            if definition.relation != store.definition.relation:
                return self._triggers.rebuild(store, self._table(store), definition)
            if definition.to_json() != store.definition.to_json():
                building.relabel(store, definition)
            return self._triggers.change(store, version, Outcome())

        self._session.require_writable()
        if relation is None or relation == self.relation:
            self._fresh()
        return self._session.atomically(work)
