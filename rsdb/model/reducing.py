"""A model's calls for reducts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from duckdb import DuckDBPyRelation

from rsdb.arguments import Number, whole
from rsdb.maintenance import building
from rsdb.model.handle import Handle
from rsdb.state import catalog

if TYPE_CHECKING:
    from rsdb.reducts.request import Request

Names = Iterable[str] | None


class Reducing(Handle):
    def reduct(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), max_attributes: int | None = None
    ) -> list[str]:
        """Attributes that are sufficient, and of which none can go, in the order added.

        They may lose the share `loss` of the certain objects, or with `measure="entropy"` of the pairs
        that the model tells apart. Those in `include` stay. The answer is the tracked reduct where the
        settings match. If `max_attributes` cuts it short, a warning says that it is not sufficient.
        """
        request = self._request(measure, loss, include)
        return request.names(request.reduct(max_attributes))

    def explain_reduct(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), max_attributes: int | None = None
    ) -> DuckDBPyRelation:
        """`rank, attribute, gain, lost, dependency, entropy, core, sufficient`, as `reduct` adds each attribute."""
        from rsdb.reducts import explanation

        request = self._request(measure, loss, include)
        subset = request.reduct(max_attributes)
        steps = self._session.as_relation(explanation.steps(request.problem, subset))
        return steps.project("* REPLACE (core::BOOLEAN AS core, sufficient::BOOLEAN AS sufficient)")

    def core(self, measure: str = "dependency", loss: Number = 0) -> list[str]:
        """The attributes without which all the others together are not sufficient, in column order."""
        request = self._request(measure, loss, ())
        return request.names(request.problem.core())

    def all_reducts(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), limit: int = 1000
    ) -> list[list[str]]:
        """Every reduct, smallest first; or an error if there are more than `limit`, or the search is too long."""
        from rsdb.reducts import enumeration

        limit, request = whole(limit, "limit", 1), self._request(measure, loss, include)
        return [request.names(subset) for subset in enumeration.all_reducts(request.problem, limit)]

    def track_reduct(self, measure: str = "dependency", loss: Number = 0, include: Names = ()) -> list[str]:
        """Keep a reduct through every change, in the view `<model>_reduct`, and return it. A model tracks one."""
        from rsdb.reducts import tracking

        def work() -> None:
            request.state = self._stored()
            tracking.start(request.state, request.goal)

        request = self._request(measure, loss, include)
        if request.tracked is None:
            self._session.require_writable()
            self._session.atomically(work)
        return request.names(request.tracked or [])

    def untrack_reduct(self) -> None:
        """Stop keeping a reduct, if one is kept."""
        from rsdb.reducts import tracking

        if self._stored().totals.reduct:
            self._session.require_writable()
            self._session.atomically(lambda: tracking.stop(self._stored()))

    def reduced(
        self,
        name: str,
        measure: str = "dependency",
        loss: Number = 0,
        include: Names = (),
        max_attributes: int | None = None,
    ) -> Self:
        """Create a model of that name on today's `reduct`, with this one's table, scale and other settings."""
        from rsdb.reducts.narrowing import narrowed

        self._session.require_writable()
        request = self._request(measure, loss, include)
        definition = narrowed(request.state.definition, name, request.reduct(max_attributes))
        with self._session.transaction():
            state = catalog.add(self._session, definition)
            building.build(state, self._table(state), definition)
        return type(self)(self._triggers, name)

    def _request(self, measure: str, loss: Number, include: Names) -> Request:
        from rsdb.reducts.goal import Goal
        from rsdb.reducts.request import Request

        state = self._fresh()
        return Request(state, Goal.of(state.definition, measure, loss, include))
