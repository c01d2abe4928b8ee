"""What a delta does to the counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rsdb.kernels.tally import Tally
from rsdb.state.granules import Granules


@dataclass(frozen=True)
class Counts:
    """By class: the members of some granules, and their neighbours in each cone."""

    members: Tally
    cones: tuple[Tally, ...]

    def take(self, rows: np.ndarray) -> Counts:
        return Counts(self.members.take(rows), tuple(cone.take(rows) for cone in self.cones))

    def pairs(self, height: int) -> int:
        """The related pairs of objects that start in these granules."""
        return int(self.members.totals(height) @ self.cones[0].totals(height))


@dataclass(frozen=True)
class Step:
    """The granules within reach of a delta, before and after it. All indexes are rows of `granules`."""

    granules: Granules  # The first `stored` were read from the database; the others are new.
    stored: int
    leaving: np.ndarray  # The granule of each old image,
    entering: np.ndarray  # and of each new one.
    delta: Tally
    before: Counts
    after: Counts
    new_pairs: np.ndarray | None  # The memberships that involve a new granule; None if there is no room for them.

    @cached_property
    def alive(self) -> np.ndarray:
        return self.after.members.totals(len(self.granules)) > 0

    @cached_property
    def touched(self) -> np.ndarray:
        """Whether each granule's counts or members differ."""
        touched = np.arange(len(self.granules)) >= self.stored
        if self.stored:
            touched[self.delta.occupied()] = True
            for before, after in zip(self.before.cones, self.after.cones, strict=True):
                touched[after.rows_unlike(before)] = True
        return touched

    def with_new_in_order(self, new: np.ndarray) -> Step:
        """The same step with its new granules in the order of those rows, and their ids still ascending."""
        if (np.diff(new) > 0).all():
            return self
        order = np.concatenate([np.arange(self.stored), new])
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        granules = Granules(self.granules.ids, self.granules.digests[order], self.granules.points.take(order, axis=0))
        after, pairs = self.after.take(order), None if self.new_pairs is None else place[self.new_pairs]
        delta = self.delta.take(order) if self.stored else after.members
        return Step(granules, self.stored, self.leaving, place[self.entering], delta, self.before, after, pairs)
