"""An index of points that come and go, which finds those related to a few others without comparing all.

It has the layout of `tree`: blocks of [attribute, lane], with a box around each block of 64 points and
around each 64 of those. New points are added at the end, and removed ones are only marked. The boxes
are tight only while near points stand together, so the points are sorted again once the searches
have compared as many as a sort would cost.
"""

import numpy as np

from rsdb.kernels import dispatch
from rsdb.kernels.rule import Rule, or_zero
lazy from rsdb.kernels import tree
lazy from rsdb.kernels.point_index import compiled

_FAN_OUT = 64
_FEWEST_TO_SORT = _FAN_OUT**2
_COMPARISONS_PER_SORT = 30  # Sorting a point takes about as long as comparing it so many times.
_COMPARISONS_TO_LOAD_KERNEL = 20_000_000
_POINTS_PER_SEARCH = 20_000  # A search in NumPy takes as long as comparing about so many, however few it finds.
_POINTS_PER_BLOCK = 1 << 13


class PointIndex:
    def __init__(self, width: int) -> None:
        self._width = width
        self._clear()

    def __len__(self) -> int:
        return self._size - self._removed

    def add(self, ids: np.ndarray, points: np.ndarray, are_sorted: bool = False) -> None:
        """Add points whose ids are above all earlier ones. `are_sorted` says that near ones stand together."""
        start, stop = self._size, self._size + len(ids)
        if stop == start:
            return
        if stop > len(self._ids):
            self._grow(stop + stop // 8)
        order = np.argsort(ids, kind="stable")
        self._ids[start:stop], self._alive[start:stop] = ids, True
        self._ascending_ids[start:stop], self._positions[start:stop] = ids[order], start + order
        _write_lanes(self._points, start, points)
        for lower, upper in zip(self._levels[:0:-1], self._levels[-2::-1], strict=True):
            start, stop = _enclose(lower, upper, start, stop)
        self._unsorted += 0 if are_sorted and self._size == 0 else len(ids)
        self._size += len(ids)

    def remove(self, ids: np.ndarray) -> None:
        self._alive[self.positions_of(ids)] = False
        self._removed += len(ids)
        if self._removed > len(self) + _FAN_OUT:
            self._rewrite(sort=False)

    def positions_of(self, ids: np.ndarray) -> np.ndarray:
        """Return the positions of those of the ids that are in the index."""
        ascending = self._ascending_ids[: self._size]
        found = np.searchsorted(ascending, ids)
        positions = self._positions[found[self._ascending_ids.take(found, mode="clip") == ids]]
        return positions[self._alive[positions]]

    def all_positions(self) -> np.ndarray:
        return np.flatnonzero(self._alive[: self._size])

    def take(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and the points at some positions, which hold until the next search or change."""
        blocks, lanes = np.divmod(positions, _FAN_OUT)
        return self._ids[positions], self._points[blocks, :, lanes]

    def related(self, searches: list[tuple[Rule, int]], points: np.ndarray) -> np.ndarray:
        """Return the ascending positions that lie in a neighbourhood of any of the points, under any rule and cone."""
        if (
            self._unsorted > _FEWEST_TO_SORT
            and self._compared > _COMPARISONS_PER_SORT * len(self) + _COMPARISONS_TO_LOAD_KERNEL
        ):
            self._rewrite(sort=True)
        found = [np.empty(0, np.int64)]
        for rule, cone in searches if self._size else ():
            stretched, sign = rule.transform(points), -1.0 if cone else 1.0
            work = dispatch.work_of(len(points) * min(self._size, _POINTS_PER_SEARCH), self._width)
            if dispatch.use_compiled(
                ("index", rule.penalty), work, np.inf if self._size > 25 * _POINTS_PER_SEARCH else None
            ):
                positions, compared = compiled.search(rule, sign, stretched, self._levels, self._size)
                self._compared += compared
                found.append(positions)
            else:
                found += [self._search(rule, sign, point[:, None]) for point in stretched]
        positions = found[1] if len(found) == 2 else np.unique(np.concatenate(found))
        return positions[self._alive[positions]]

    def _search(self, rule: Rule, sign: float, point: np.ndarray) -> np.ndarray:
        """Go down the levels in NumPy. A box is kept if its nearest corner, side or inside would be a neighbour."""
        stretch, parameters, depth = rule.stretch[:, None], rule.parameters[:, None], len(self._levels)
        blocks = np.arange(-(-self._size // _FAN_OUT**depth))
        with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
            for level, (low, high) in enumerate(self._levels, 1):
                if low is high:
                    gaps = low[blocks] * stretch - point
                else:
                    gaps = or_zero(low[blocks] * stretch - point) - or_zero(point - high[blocks] * stretch)
                near, lanes = np.nonzero(rule.penalty(sign * gaps, parameters).sum(axis=1) <= rule.budget)
                blocks = blocks[near] * _FAN_OUT + lanes
                blocks = blocks[blocks < -(-self._size // _FAN_OUT ** (depth - level))]
        self._compared += len(gaps) * _FAN_OUT
        return blocks

    def _rewrite(self, sort: bool) -> None:
        """Drop the removed points."""
        unsorted, (ids, points) = self._unsorted, self.take(self.all_positions())
        order = tree.kd_order(points) if sort else slice(None)
        self._clear()
        self.add(ids[order], points[order], are_sorted=sort or unsorted <= _FEWEST_TO_SORT)

    def _clear(self) -> None:
        self._size = self._removed = self._unsorted = self._compared = 0
        self._ids, self._ascending_ids, self._positions = np.zeros((3, 0), np.int64)
        self._alive, self._points = np.zeros(0, bool), np.empty((0, self._width, _FAN_OUT))
        self._levels = [(self._points, self._points)] * 3
        """The lower and upper bounds of the branches, of the leaves, and of the points themselves."""
        self._grow(1)

    def _grow(self, capacity: int) -> None:
        def grown(array: np.ndarray, length: int, fill: float) -> np.ndarray:
            result = np.zeros((length, *array.shape[1:]), array.dtype)
            result[: len(array)] = array
            if fill:
                result[len(array) :] = fill
            return result

        blocks = [-(-capacity // _FAN_OUT**depth) for depth in (3, 2, 1)]
        lists = self._ids, self._ascending_ids, self._positions, self._alive
        self._ids, self._ascending_ids, self._positions, self._alive = (
            grown(each, blocks[-1] * _FAN_OUT, 0) for each in lists
        )
        self._points = grown(self._points, blocks[-1], 0)
        boxes = zip(self._levels[:-1], blocks, strict=False)
        self._levels = [(grown(low, count, np.inf), grown(high, count, -np.inf)) for (low, high), count in boxes]
        self._levels.append((self._points, self._points))


def _write_lanes(blocks: np.ndarray, start: int, rows: np.ndarray) -> None:
    """Write rows from the position `start` on. The last block's spare lanes repeat the last row."""
    for first in range(0, len(rows), _POINTS_PER_BLOCK):
        some = rows[first : first + _POINTS_PER_BLOCK]
        block, lanes = np.divmod(np.arange(start + first, start + first + len(some)), _FAN_OUT)
        blocks[block, :, lanes] = some
    blocks[block[-1], :, lanes[-1] + 1 :] = rows[-1][:, None]


def _enclose(
    lower: tuple[np.ndarray, np.ndarray], upper: tuple[np.ndarray, np.ndarray], start: int, stop: int
) -> tuple[int, int]:
    """Renew the boxes around the blocks that hold some entries of a level, and return the range of those boxes."""
    first, last = start // _FAN_OUT, -(-stop // _FAN_OUT)
    for bounds, boxes, extreme, unbounded in zip(lower, upper, (np.min, np.max), (-np.inf, np.inf), strict=True):
        ends = extreme(bounds[first:last], axis=2)
        _write_lanes(boxes, first, np.where(np.isnan(ends), unbounded, ends))  # A missing value matches anything.
    return first, last
