"""Leave-one-out trials: each labelled object is judged as `decide` would judge it if it were not in the model."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from rsdb.decisions import evidence, verdicts
from rsdb.decisions.evidence import Evidence, Labelled
from rsdb.errors import Error
from rsdb.kernels.tally import Tally
from rsdb.settings.definition import Definition
from rsdb.state import granules
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

SIZEABLE_CLASS = 20  # From so many members on, it is no accident if a class is never decided correctly.
_SEED = 0


class Trials:
    """Objects of one granule and one class fare alike, so they make one trial, whose weight is their number.

    `sample` limits the objects that are tried. A uniform sample can miss a rare class, so each class also gets at
    least `per_class` trials. Figures for all objects use `weights`, and figures for one class use `class_weights`.
    `only` limits the latter to the classes with those indexes.
    """

    def __init__(
        self, state: ModelState, sample: int | None = None, per_class: int = 0, only: Sequence[int] | None = None
    ) -> None:
        self.state, self.space, self.classes = state, state.definition.space, Classes.of(state).present
        self.labelled = Labelled.among(state, granules.read_all(state))
        cells = self.labelled.members
        if len(cells) == 0:
            raise Error(f'Model "{state.definition.name}" has no labelled object to be tried on. Label some first.')
        self.members = np.bincount(cells.columns, cells.counts, max(self.classes) + 1).astype(np.int64)
        weights = _sampled(cells.counts, sample)
        class_weights, tried = weights.copy(), np.bincount(cells.columns, weights)
        for index in np.flatnonzero(tried < np.minimum(self.members[: len(tried)], per_class)):
            if only is None or index in only:
                class_weights[cells.columns == index] = _sampled(cells.counts[cells.columns == index], per_class)
        is_tried = weights + class_weights > 0
        self.weights, self.class_weights = weights[is_tried], class_weights[is_tried]
        self._granules, chosen = cells.where(is_tried).compact()  # Tallies of neighbours have a row for each granule.
        self._rows, self.truth = chosen.rows, chosen.columns

    @cached_property
    def points(self) -> np.ndarray:
        """The points of the granules that are tried."""
        points = self.labelled.points
        return points if len(self._granules) == len(points) else points[self._granules]

    @property
    def stored_cones(self) -> list[Tally]:
        """Their labelled neighbours under the model's own relation."""
        return [cone.where(cone.columns > 0).take(self._granules) for cone in self.labelled.cones]

    def evidence(self, alternatives: Sequence[Sequence[Tally]], min_neighbors: int) -> Iterator[Evidence]:
        """For each alternative set of cones, yield the evidence of every trial without the object itself."""
        others = ([self._without_itself(cone) for cone in cones] for cones in alternatives)
        if min_neighbors == 0:
            return (Evidence.plain(cones, len(self.truth)) for cones in others)
        has_few_objects, *by_row = evidence.objections_to(self.state, self.points, self.labelled, min_neighbors, 1)
        objections = evidence.Objections(has_few_objects, *(each[self._rows] for each in by_row))
        if not self.state.definition.widens:
            return (Evidence.unwidened(cones, objections) for cones in others)
        fewest = np.min([own.totals(len(self._granules)) for (own,) in alternatives], axis=0)
        short = np.flatnonzero(fewest <= min_neighbors)
        nearest = evidence.nearest(self.space, self.points[short], self.labelled, min_neighbors + 1).spread(short)
        nearest = self._without_itself(nearest)
        return (Evidence.widening(own, nearest, min_neighbors, objections) for (own,) in others)

    def decisions(self, definitions: Sequence[Definition], found: Evidence) -> Iterator[np.ndarray]:
        """For each definition, yield the index of the class that each trial is decided as, or 0."""
        all_decisions = verdicts.decisions_under(definitions, self.classes, found)
        for definition, decisions in zip(definitions, all_decisions, strict=True):
            if definition.relation.targets.is_ordered and definition.decision.type != "BOOLEAN":
                # Leaving out the only member of a class also removes that class's unions.
                for trial in np.flatnonzero((self.members[self.truth] == 1) & ~found.is_lacking):
                    rest = {index: text for index, text in self.classes.items() if index != self.truth[trial]}
                    alone = Evidence.plain([cone.take(np.array([trial])) for cone in found.cones], 1)
                    decisions[trial] = verdicts.judge(definition, rest, alone).decision[0]
            yield decisions

    def own_decisions(self, min_neighbors: int) -> np.ndarray:
        """Return the decisions under the model's own relation and thresholds."""
        (found,) = self.evidence([self.stored_cones], min_neighbors)
        return next(self.decisions([self.state.definition], found))

    def _without_itself(self, neighbors: Tally) -> Tally:
        cells = neighbors.take(self._rows)
        counts = cells.counts - (cells.columns == self.truth[cells.rows])
        return Tally(cells.rows, cells.columns, counts).where(counts > 0)


def _sampled(counts: np.ndarray, size: int | None) -> np.ndarray:
    """Return how many of each count's objects are in a seeded uniform sample of that size."""
    if size is None or size >= counts.sum():
        return counts
    objects = np.random.default_rng(_SEED).choice(counts.sum(), size, replace=False)
    return np.bincount(np.searchsorted(counts.cumsum(), objects, side="right"), minlength=len(counts))
