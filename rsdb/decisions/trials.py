"""Leave-one-out: labelled objects, each judged as `decide` would judge it if it were not in the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from rsdb.decisions import evidence, verdicts
from rsdb.decisions.evidence import Evidence, Labelled
from rsdb.errors import Error
from rsdb.kernels.tally import Tally
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.state import granules
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_SEED = 0
_ANY_SUPPORT = Thresholds(alpha=1e-10)  # Below one object's share of any neighbourhood.


class Trials:
    """Objects of one granule and one class fare alike, so they make one trial, which stands for their `number`."""

    def __init__(self, state: ModelState, min_neighbors: int, sample: int | None = None) -> None:
        self.space, self.classes = state.definition.space, Classes.of(state).present
        self.min_neighbors = min_neighbors if self.space.relation.measures_distance else 0
        self.labelled = Labelled.among(state, granules.read_all(state))
        chosen = members = self.labelled.members
        if len(members) == 0:
            raise Error(f'Model "{state.definition.name}" has no labelled object to be tried on. Label some first.')
        self.members = np.bincount(members.columns, members.counts, max(self.classes) + 1).astype(np.int64)
        if sample is not None and sample < self.members.sum():
            objects = np.random.default_rng(_SEED).choice(self.members.sum(), sample, replace=False)
            entries = np.searchsorted(members.counts.cumsum(), objects, side="right")
            chosen = Tally.of(members.rows[entries], members.columns[entries])
        self.granules, chosen = chosen.compact()
        """The rows of `labelled` that are tried. Tallies of neighbours have a row for each."""
        self._rows, self.truth, self.number = chosen.rows, chosen.columns, chosen.counts

    @cached_property
    def points(self) -> np.ndarray:
        points = self.labelled.points
        return points if len(self.granules) == len(points) else points[self.granules]

    @property
    def stored_cones(self) -> list[Tally]:
        return [cone.where(cone.columns > 0).take(self.granules) for cone in self.labelled.cones]

    def evidence(self, alternatives: Sequence[Sequence[Tally]]) -> list[Evidence]:
        """For each alternative set of cones, from the narrowest: every trial's evidence, without itself."""
        if not self.min_neighbors:
            return [Evidence.plain(list(map(self._others, cones)), len(self.truth)) for cones in alternatives]
        short = np.flatnonzero(alternatives[0][0].totals(len(self.granules)) <= self.min_neighbors)
        wide = evidence.nearest(self.space, self.points[short], self.labelled, self.min_neighbors + 1).spread(short)
        is_unseen = evidence.unseen(self.space, self.points, self.labelled, besides=1)[self._rows]
        wide = self._others(wide)
        return [evidence.widen(self._others(own), wide, self.min_neighbors, is_unseen) for (own,) in alternatives]

    def decisions(self, definition: Definition, found: Evidence) -> np.ndarray:
        """The place of the class that each trial is decided as, or 0."""
        places = verdicts.judge(definition, self.classes, found).place
        if len(found.cones) == 2 and definition.decision.type != "BOOLEAN":
            for trial in np.flatnonzero(self.members[self.truth] == 1):  # Its class and its unions go with it.
                rest = {place: text for place, text in self.classes.items() if place != self.truth[trial]}
                alone = Evidence.plain([cone.take(np.array([trial])) for cone in found.cones], 1)
                places[trial] = verdicts.judge(definition, rest, alone).place[0]
        return places

    def decisions_under(self, definitions: Sequence[Definition], found: Evidence) -> Iterator[np.ndarray]:
        """Where classes share their thresholds, only the likeliest can be decided, so it is found once for all."""
        boldest = replace(definitions[0], thresholds=_ANY_SUPPORT, class_thresholds={})
        likeliest = verdicts.judge(boldest, self.classes, found) if len(found.cones) == 1 else None
        for definition in definitions:
            if likeliest is None or definition.class_thresholds:
                yield self.decisions(definition, found)
            else:
                yield likeliest.place * definition.thresholds.accepts(likeliest.support, likeliest.size)

    def _others(self, neighbors: Tally) -> Tally:
        cells = neighbors.take(self._rows)
        counts = cells.counts - (cells.columns == self.truth[cells.rows])
        return Tally(cells.rows, cells.columns, counts).where(counts > 0)
