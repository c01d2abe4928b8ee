"""Exact peers. Each counts, for every query, its neighbours by class, in memory, and stores nothing."""

import numpy as np
from scipy.spatial import cKDTree

TIE = 1 + 1e-9
WORKERS = 2


def scaled(rows):
    """A numeric table's attributes on the min-max scale, and its classes as numbers."""
    points = np.column_stack([rows[name].to_numpy() for name in rows.column_names[1:-1]]).astype(float)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return (points - low) / np.where(high > low, high - low, 1), class_numbers(rows)


def class_numbers(rows):
    return rows["class"].combine_chunks().dictionary_encode().indices.to_numpy()


def scipy_counts(queries, points, classes, radius):
    """One tree per class."""
    trees = (cKDTree(points[classes == cls]) for cls in np.unique(classes))
    return [tree.query_ball_point(queries, radius * TIE, return_length=True, workers=WORKERS) for tree in trees]


def new_pairs(counts, old, new, *settings):
    """Only the pairs that an insertion adds: new rows against all, and old rows against the new."""
    everything = map(np.concatenate, zip(old, new, strict=True))
    return counts(new[0], *everything, *settings), counts(old[0], *new, *settings)
