"""A model's calls for checking and changing it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rsdb.change import Change
from rsdb.errors import Error, listed
from rsdb.maintenance import building, verify
from rsdb.maintenance.apply import Outcome
from rsdb.model.handle import Handle
from rsdb.relations import Relation
from rsdb.settings import create
from rsdb.settings.thresholds import Thresholds
from rsdb.state import naming

if TYPE_CHECKING:
    from rsdb.report.status import Status


class Upkeep(Handle):
    def status(self) -> Status:
        """What the model is, whether it is fresh, and what may be wrong with it. Nothing is caught up or written."""
        from rsdb.report.measuring import survey

        return survey(self._stored())

    def verify(self) -> bool:
        """Compare the stored state with a fresh computation: `True`, or an error with the differences."""
        self._fresh()
        with self._session.transaction():  # One snapshot for all its reads.
            state = self._stored()
            verify.verify(state, self._table(state))
        return True

    def rebuild(self, rescale: bool = False) -> Change:
        """Compute the model afresh. `rescale` also fits the scale, bins and a picked radius to today's rows."""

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
    ) -> Change:
        """Change settings. New thresholds only relabel; a new relation counts afresh, on the frozen scale."""

        def work() -> Change:
            state = self._stored()
            version, definition = state.version, state.definition
            if thresholds is not None:
                definition = replace(definition, thresholds=create.instance(thresholds, Thresholds, "thresholds"))
            if relation is not None and relation != definition.relation:
                table, chosen = self._table(state), create.instance(relation, Relation, "relation")
                definition = create.with_relation(self._session, table, create.retyped(definition, table), chosen)
            if class_thresholds is not None:
                definition = naming.with_class_thresholds(state, definition, class_thresholds)
            elif (
                definition.class_thresholds
                and definition.relation.targets.cones != state.definition.relation.targets.cones
            ):
                raise Error(
                    f'Model "{self.name}" has thresholds for {listed(definition.class_thresholds)}, which the new '
                    "relation does not have: dominance has unions, and the others have classes.\n"
                    "Give new class_thresholds with it, or {} for none."
                )
            if definition.relation != state.definition.relation:
                return self._triggers.rebuild(state, self._table(state), definition)
            if definition.to_json() != state.definition.to_json():
                building.relabel(state, definition)
            return self._triggers.change(state, version, Outcome())

        self._session.require_writable()
        if relation is None or relation == self.relation:
            self._fresh()
        return self._session.atomically(work)
