"""Finds the classes that `decide` almost never gets right, at a cost that suits `status`."""

from typing import NamedTuple

import numpy as np

from rsdb.decisions import evidence
from rsdb.decisions.evaluation import Outcomes
from rsdb.decisions.trials import SIZEABLE_CLASS, Trials
from rsdb.state import counts
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_LEAST_RECALL = 0.05
_FEWEST_MEMBERS = 2  # A class's only member can never be caught once it is left out.
_MOST_SUSPECTS = 3
_FEWEST_TRIALS, _MOST_TRIALS = 100, 1_000  # These bound the trials of each class.
_MOST_PAIRS = 100_000_000


class MissedClass(NamedTuple):
    name: str
    members: int
    tried: int
    right: int
    deferred: int


def missed_classes(state: ModelState) -> list[MissedClass]:
    """Return the classes of which under 5% of the members are decided correctly when each is left out.

    The stored counts clear most classes without any search. Of the other classes, the smallest sizeable
    ones are tried first. A model with only a few labelled objects is not judged.
    """
    classes, min_neighbors = Classes.of(state), evidence.chosen_min_neighbors(state, None)
    members = {index: classes.entries[index - 1].members for index in classes.present}
    judged = [index for index, count in members.items() if count >= _FEWEST_MEMBERS]
    if not judged or state.totals.labelled < SIZEABLE_CLASS:
        return []
    right = _right_without_widening(state, classes, min_neighbors)
    suspects = [index for index in judged if right[index] < _LEAST_RECALL * members[index]]
    suspects.sort(key=lambda index: (members[index] < SIZEABLE_CLASS, abs(members[index] - SIZEABLE_CLASS)))
    suspects = suspects[:_MOST_SUSPECTS]
    if not suspects:
        return []
    # A rare class is tried whole, if that is affordable. A sample will do for a common one.
    affordable = _MOST_PAIRS // (state.totals.granules * len(suspects))
    per_class = max(min(state.totals.labelled // 20, affordable, _MOST_TRIALS), _FEWEST_TRIALS)
    trials = Trials(state, sample=0, per_class=per_class, only=suspects)
    outcomes = Outcomes.of(trials, trials.own_decisions(min_neighbors), trials.class_weights)
    counts = np.column_stack([outcomes.members, outcomes.accepted_right, outcomes.deferred]).tolist()
    found = [
        MissedClass(name, members[index], *row)
        for (index, name), row in zip(classes.present.items(), counts, strict=True)
    ]
    return [each for each in found if each.right < _LEAST_RECALL * each.tried]


def _right_without_widening(state: ModelState, classes: Classes, min_neighbors: int) -> np.ndarray:
    """By class index, count the members that their other neighbours are enough to decide correctly."""
    definition, right = state.definition, np.zeros(len(classes.code_at), np.int64)
    if definition.relation.targets.is_ordered:  # The stored counts are those of unions, so they clear no class.
        return right
    fewest = min_neighbors if definition.widens else 0
    codes, support, size, objects = state.session.arrays(
        "status/majorities", counts=counts.summed_sql(state), fewest=fewest
    )
    indexes = classes.index_of_code[codes]
    for index, name in classes.present.items():
        own = indexes == index
        right[index] = objects[own] @ definition.thresholds_of(name).accepts(support[own], size[own])
    return right
