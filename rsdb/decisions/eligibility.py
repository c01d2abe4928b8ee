"""Finds the rows for which a model has no evidence, whatever their neighbours' classes are."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rsdb.relations.base import TIE_RULE
from rsdb.settings import scale, values
from rsdb.settings.definition import Definition


class Objections(NamedTuple):
    """The reasons not to decide some rows. The last two count only for a row that would be widened."""

    has_few_objects: bool
    """Whether the model widens, and has fewer labelled objects than `min_neighbors`."""
    is_mostly_missing: np.ndarray
    """[row]: whether it lacks over half of the attributes, which was rare when the scale was fitted."""
    is_unseen: np.ndarray
    """[row, coordinate]: whether no labelled object has that category."""
    is_far: np.ndarray
    """[row, coordinate]: whether the number lies outside the fitted range by more than the range's width."""

    def apply(self, is_short: np.ndarray) -> np.ndarray:
        """Return which rows have no evidence, given which of them have too few neighbours."""
        cannot_widen = (self.is_unseen | self.is_far).any(axis=1)
        return self.has_few_objects | self.is_mostly_missing | (is_short & cannot_widen)


def is_mostly_missing(definition: Definition, points: np.ndarray) -> np.ndarray:
    counts = np.array(definition.missing_counts or [0])
    lacked_as_many = counts[::-1].cumsum()[::-1]
    usual = np.flatnonzero(100 * lacked_as_many >= max(counts.sum(), 1)).max(initial=0)
    return scale.count_missing(definition.space, points) > max(usual, len(definition.attributes) // 2)


def is_far(definition: Definition, points: np.ndarray) -> np.ndarray:
    space = definition.space
    low, high = np.full(space.width, -np.inf), np.full(space.width, np.inf)
    for coordinate, owner in enumerate(space.owner.tolist()):
        attribute = space.attributes[owner]
        if attribute.low is not None and attribute.high is not None and not attribute.nominal:
            start, end = (float(Fraction(each) - values.origin(attribute)) for each in (attribute.low, attribute.high))
            if margin := (end - start) * TIE_RULE:
                low[coordinate], high[coordinate] = start - margin, end + margin
    low, high = (low - space.low) / space.span, (high - space.low) / space.span
    return np.isfinite(points) & ((points < low) | (points > high))


def is_unseen(
    definition: Definition, points: np.ndarray, sources: np.ndarray, weights: np.ndarray, left_out: int
) -> np.ndarray:
    """Each source stands for `weights` labelled objects, of which `left_out` are the row itself."""
    result = np.zeros(points.shape, bool)
    for coordinate in np.flatnonzero(definition.space.nominal):
        codes, held = points[:, coordinate], sources[:, coordinate]
        rows, present = np.flatnonzero(np.isfinite(codes)), np.isfinite(held)
        holders = np.append(np.bincount(held[present].astype(int), weights[present]), 0)
        result[rows, coordinate] = holders[np.clip(codes[rows].astype(int), -1, len(holders) - 1)] <= left_out
    return result
