"""The questions that a user can ask about a model's reducts."""

from collections.abc import Iterable
from functools import cached_property

from duckdb import DuckDBPyRelation

from rsdb.arguments import Number, whole
from rsdb.errors import Error, warn
from rsdb.kernels.subsets.inputs import SubsetFamily
from rsdb.reducts import enumeration, explanation, greedy, tracking
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.narrowing import narrowed
from rsdb.reducts.problem import Problem
from rsdb.reducts.storage import Tracked
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState


class ReductQuery:
    """The reducts of a fresh model under one goal. `Model` documents the calls."""

    def __init__(self, state: ModelState, measure: str, loss: Number, include: Iterable[str] | None = ()) -> None:
        self._state, self._session, self._definition = state, state.session, state.definition
        self._goal = Goal.of(state.definition, measure, loss, include)

    def reduct(self, max_attributes: int | None) -> list[str]:
        return names_of(self._definition, self._subset(max_attributes))

    def explain(self, max_attributes: int | None) -> DuckDBPyRelation:
        subset = self._subset(max_attributes)
        steps = self._session.as_relation(explanation.steps(self._problem, subset))
        return steps.project("* REPLACE (core::BOOLEAN AS core, sufficient::BOOLEAN AS sufficient)")

    def core(self) -> list[str]:
        return names_of(self._definition, self._problem.core())

    def all_reducts(self, limit: int) -> list[list[str]]:
        limit = whole(limit, "limit", 1)
        return [names_of(self._definition, subset) for subset in enumeration.all_reducts(self._problem, limit)]

    @property
    def is_tracked(self) -> bool:
        return self._tracked() is not None

    def track(self, state: ModelState) -> list[str]:
        """Begin to track a reduct of this goal, in the transaction that `state` belongs to."""
        return names_of(self._definition, tracking.start(state, self._goal))

    def reduced_definition(self, name: str, max_attributes: int | None) -> Definition:
        return narrowed(self._definition, name, self._subset(max_attributes))

    @cached_property
    def _problem(self) -> Problem:
        """The model's objects. They are read when first needed, which for a tracked reduct is never."""
        return Problem.read(self._state, self._goal)

    def _tracked(self) -> list[int] | None:
        """Return the tracked reduct, if it has this goal."""
        tracked = Tracked.of(self._state) if self._state.totals.reduct else None
        return tracked.subset if tracked and tracked.goal == self._goal else None

    def _subset(self, max_attributes: int | None) -> list[int]:
        """Find a reduct. The search goes on past `max_attributes`, since pruning may still bring it within that."""
        goal, most = self._goal, len(self._definition.attributes)
        if max_attributes is not None:
            most = whole(max_attributes, "max_attributes", 0)
        if len(goal.include) > most:
            raise Error(f"include names {len(goal.include)} attributes, but max_attributes is {most}. Allow more.")
        if (tracked := self._tracked()) is not None and len(tracked) <= most:
            return tracked
        problem = self._problem
        added = greedy.grown(problem, goal.include)
        if len(reduct := greedy.pruned(problem, added)) <= most:
            return reduct
        lost, measure = problem.lost(SubsetFamily(added[:most]))[0], problem.measure
        warn(
            f"With max_attributes={most} the answer is not sufficient: it loses "
            f"{lost:,} of {measure.whole(problem.held):,} {measure.unit}, where "
            f"{problem.allowed:,} may go. The reduct has {len(reduct)} attributes."
        )
        return added[:most]
