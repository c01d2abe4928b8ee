"""Finding equal points. A digest narrows the search; the coordinates decide."""

from functools import cache

import numpy as np

from rsdb.kernels.tally import run_starts

_CELLS_PER_BLOCK = 1 << 16


def digests(points: np.ndarray) -> np.ndarray:
    """Return a 64-bit digest of each point. Digests are stored, so changing this needs a migration."""
    bits = _bits(points)
    result = np.empty(len(points), np.uint64)
    step = _CELLS_PER_BLOCK // points.shape[1] + 1
    for start in range(0, len(points), step):
        block = bits[start : start + step]
        result[start : start + step] = (block ^ (block >> np.uint64(32))) @ _multipliers(points.shape[1])
    return result.view(np.int64)


def distinct(points: np.ndarray, digest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each distinct point, in order, and for every row its position among those."""
    order = np.argsort(digest)
    starts = run_starts(digest[order])
    if len(starts) == len(points):
        return np.arange(len(points)), np.arange(len(points))
    leader = np.empty(len(points), np.int64)
    leader[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(points)))
    bits = _bits(points)
    if not np.array_equal(bits, bits.take(leader, axis=0)):  # Two different points share a digest.
        _, first, group = np.unique(bits, axis=0, return_index=True, return_inverse=True)
        leader = first[group.ravel()]
    leads = leader == np.arange(len(points))
    return np.flatnonzero(leads), (np.cumsum(leads) - 1)[leader]


def locate(known: np.ndarray, known_digest: np.ndarray, points: np.ndarray, digest: np.ndarray) -> np.ndarray:
    """Return each point's row among the `known` ones, or -1. Neither set may repeat a point."""
    alike = np.flatnonzero(_among(known_digest, digest)) if len(known) and len(points) else known_digest[:0]
    if len(alike) == 0:
        return np.full(len(points), -1)
    both = np.concatenate([known[alike], points]), np.concatenate([known_digest[alike], digest])
    position = distinct(*both)[1][len(alike) :]
    return np.append(alike, -1)[np.minimum(position, len(alike))]


def ranks(points: np.ndarray) -> np.ndarray:
    """Return each value's rank among the distinct ones of its column. NaN stays NaN."""
    columns = points.T.copy()
    for column in columns:
        order = np.argsort(np.nan_to_num(column, nan=np.inf))  # NumPy sorts much more slowly around NaN.
        ordered = column[order]
        column[order] = np.cumsum(np.append(False, ordered[1:] > ordered[:-1])) + 0 * ordered
    return columns.T


def _among(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return a mask that holds at least the wanted values, by a Bloom filter with one hash."""
    shift = np.uint64(64 - min(len(wanted).bit_length() + 4, 24))
    seen = np.zeros(1 << (64 - int(shift)), bool)
    seen[wanted.view(np.uint64) >> shift] = True
    return seen[values.view(np.uint64) >> shift]


def _bits(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points).view(np.uint64)


@cache
def _multipliers(count: int) -> np.ndarray:
    mixed = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift in (30, 27, 31):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed | np.uint64(1)
