"""Picking a radius from the data, so that the median object has about 10 neighbours."""

import math

import numpy as np

NEIGHBORS = 10
WITHOUT_EVIDENCE = 0.15  # Where no two objects can be related at any radius.
_SAMPLE = 101
_SEED = 0


def pick_radius(points: np.ndarray, nominal: np.ndarray, p: float) -> float:
    """The median, over a seeded sample, of the distance to the 10th nearest object that could be related."""
    sample = np.random.default_rng(_SEED).choice(len(points), min(_SAMPLE, len(points)), replace=False)
    columns = np.ascontiguousarray(points.T)
    reaches = []
    for row in sample:
        distances = _distances(columns, points[row], nominal, p)
        distances = distances[distances < np.inf]
        if (rank := min(NEIGHBORS, len(distances) - 1)) > 0:
            reaches.append(np.partition(distances, rank)[rank])
    return _rounded_up(float(np.median(reaches))) if reaches else WITHOUT_EVIDENCE


def _distances(columns: np.ndarray, point: np.ndarray, nominal: np.ndarray, p: float) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        alike = ~(abs(columns[nominal] - point[nominal, None]) > 0).any(axis=0)
        gaps = np.fmax(abs(columns[~nominal][:, alike] - point[~nominal, None]), 0)
        return np.linalg.norm(gaps, p, axis=0) if len(gaps) else np.zeros(alike.sum())


def _rounded_up(radius: float) -> float:
    """To four digits, for people to read and type."""
    if radius == 0:
        return 0.0
    places = 3 - math.floor(math.log10(radius))
    return round(math.ceil(radius * 10**places - 1e-6) / 10**places, places)
