"""One question about a model's reducts, on one snapshot of it."""

from functools import cached_property

from rsdb.arguments import whole
from rsdb.errors import Error, warn
from rsdb.reducts import greedy
from rsdb.reducts.goal import Goal, names_of
from rsdb.reducts.ledger import Tracked
from rsdb.reducts.probe import Probe
from rsdb.reducts.problem import Problem
from rsdb.state import catalog
from rsdb.state.model_state import ModelState


class Request:
    def __init__(self, state: ModelState, goal: Goal) -> None:
        self.state, self.goal = state, goal

    @cached_property
    def problem(self) -> Problem:
        """Read when it is first needed, which for a tracked reduct is never."""
        session = self.state.session
        with session.snapshot():
            return Problem.read(catalog.find(session, self.state.definition.name), self.goal)

    @property
    def tracked(self) -> list[int] | None:
        """The tracked reduct, if it has this goal."""
        tracked = Tracked.of(self.state) if self.state.totals.reduct else None
        return tracked.subset if tracked and tracked.goal == self.goal else None

    def names(self, subset: list[int]) -> list[str]:
        return names_of(self.state.definition, subset)

    def reduct(self, max_attributes: int | None) -> list[int]:
        """The search is not cut short at `max_attributes`, since pruning may still bring it within that."""
        most = len(self.state.definition.attributes)
        if max_attributes is not None:
            most = whole(max_attributes, "max_attributes", 0)
        if len(self.goal.include) > most:
            raise Error(f"include names {len(self.goal.include)} attributes, but max_attributes is {most}. Allow more.")
        if (tracked := self.tracked) is not None and len(tracked) <= most:
            return tracked
        problem = self.problem
        added = greedy.grown(problem, self.goal.include)
        if len(reduct := greedy.pruned(problem, added)) <= most:
            return reduct
        unit = "certain objects" if self.goal.measure == "dependency" else "discerned pairs"
        warn(
            f"With max_attributes={most} the answer is not sufficient: it loses "
            f"{problem.lost(Probe(added[:most]))[0]:,} of {problem.judge.whole(problem.held):,} {unit}, where "
            f"{problem.allowed:,} may go. The reduct has {len(reduct)} attributes."
        )
        return added[:most]
