"""What a delta does to the counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rsdb.kernels.tally import Tally
from rsdb.state.counts import Counts
from rsdb.state.granules import Granules
from rsdb.state.labels import Labels


@dataclass(frozen=True)
class Step:
    """The granules that a delta affects, before and after it. Every index here is a row of `granules`."""

    granules: Granules
    stored: int
    """The granules up to this row were read from the database, and the others are new."""
    leaving: np.ndarray
    """The granule of each old image."""
    entering: np.ndarray
    """The granule of each new image."""
    delta: Tally
    """The members that each granule gains or loses."""
    before: Counts
    labels: Labels
    """The regions before the delta."""
    gained: tuple[Tally, ...]
    """The neighbours that each granule gains or loses, in each cone."""
    new_pairs: np.ndarray | None
    """The memberships that involve a new granule, or None if there is no room for them."""

    @cached_property
    def after(self) -> Counts:
        cones = (old + gained for old, gained in zip(self.before.cones, self.gained, strict=True))
        return Counts(self.before.members + self.delta, tuple(cones))

    @cached_property
    def alive(self) -> np.ndarray:
        return self.after.members.totals(len(self.granules)) > 0

    @cached_property
    def vanished(self) -> np.ndarray:
        """The granules that have lost their last member."""
        left = np.zeros(len(self.granules), bool)
        left[self.leaving] = True
        return np.flatnonzero(left & ~self.alive)

    def with_new_in_order(self, new: np.ndarray) -> Step:
        """Return the same step with its new granules in the order of those rows. Their ids still ascend."""
        if (new[1:] > new[:-1]).all():
            return self
        order = np.concatenate([np.arange(self.stored), new])
        moved_to = np.empty_like(order)
        moved_to[order] = np.arange(len(order))
        return replace(
            self,
            granules=Granules(
                self.granules.ids, self.granules.digests[order], self.granules.points.take(order, axis=0)
            ),
            entering=moved_to[self.entering],
            delta=self.delta.take(order),
            gained=tuple(cone.take(order) for cone in self.gained),
            new_pairs=None if self.new_pairs is None else moved_to[self.new_pairs],
        )
