"""Probes on a wide table whose penalties add up, where a reduct can take hundreds of attributes.

Summing them all again at each step would be the whole cost. So on a bounded number of cases the sums
are kept from one probe to the next, and candidates are tried only on the pairs that are near the budget.
Penalties are capped, so the sums drift by about 1e-12 of the budget: far less than the tie rule's 1e-9.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from rsdb.kernels.compiler import kernel, ready
from rsdb.kernels.rule import Penalty, Rule
from rsdb.kernels.simd import WIDTH, add_where, bits, larger, lesser, load, lowest_bit, store
from rsdb.kernels.traversal import first_lanes
from rsdb.reducts.cases import Cases
from rsdb.reducts.compiled import Leaves, arranged, sort_lanes
from rsdb.reducts.probe import Bands, Probe


class _State(NamedTuple):
    """Each pair that is counted is kept once: a leaf and a later case make one run of lanes."""

    leaves: Leaves
    rows: np.ndarray  # [case, attribute], in the leaves' order, and padded to whole runs of lanes.
    parameters: np.ndarray
    budget: float
    bands: np.ndarray
    totals: np.ndarray  # A pair's penalties over the base,
    peaks: np.ndarray  # and its largest over all attributes.
    counts: np.ndarray  # [case, band], under the base.


class Distances:
    """For a symmetric relation with a budget above 0."""

    def __init__(self, rule: Rule, bands: Bands, cases: Cases) -> None:
        width, padded = len(rule.parameters), -(-len(rule.parameters) // WIDTH) * WIDTH
        leaves, rows = arranged(cases, np.arange(width), np.arange(0)), np.zeros((len(cases), padded))
        rows[:, :width] = cases.columns.T[leaves.order]
        members = np.bincount(cases.places, cases.weights, len(bands.of[0]))
        everyone = np.array([(bands.of[0] == band) @ members for band in range(bands.size)], np.int32).T[cases.places]
        totals, peaks = np.zeros((2, sum(range(len(cases), 0, -WIDTH)), WIDTH))
        constants = np.resize(rule.parameters, padded).astype(float), float(rule.budget), bands.of[0]
        self._state = _State(leaves, rows, *constants, totals, peaks, np.ascontiguousarray(everyone))
        self._advance, self._in_base, self._is_first = _advance(rule.penalty), np.zeros(padded), True

    def count(self, probe: Probe) -> np.ndarray:
        """As `Counter.count`, of all the cases among themselves."""
        in_base, is_toggled = np.zeros((2, len(self._in_base)))
        in_base[list(probe.base)] = is_toggled[list(probe.toggled)] = 1
        changed, runs = np.flatnonzero(in_base - self._in_base), np.flatnonzero(is_toggled.reshape(-1, WIDTH).any(1))
        sign = 0.0 if not probe.toggled else -1.0 if probe.dropping else 1.0
        flips = np.zeros((*self._state.counts.shape, len(in_base) if sign else 1), np.int32)
        arguments = self._state, self._is_first, changed, (in_base - self._in_base)[changed], sign, runs, flips
        ready(self._advance, *arguments)(*arguments)
        self._in_base, self._is_first = in_base, False
        counts = flips.take([0, *probe.toggled], axis=2)
        counts[..., 0] = 0
        counts += self._state.counts[..., None]
        return counts.T[:, None]


@cache
def _advance(penalty: Penalty) -> Any:
    """The kernel that moves the sums and counts by the `changed` attributes, each with its sign.

    `flips[case, band, attribute]` gets the neighbours gained by adding (`sign` 1) or removing (-1) each
    attribute in the given runs of 64.
    """
    register_jitable(penalty)

    def advance(
        state: _State,
        is_first: bool,
        changed: np.ndarray,
        signs: np.ndarray,
        sign: float,
        runs: np.ndarray,
        flips: np.ndarray,
    ) -> None:
        leaves, rows, parameters, budget, bands, totals, peaks, counts = state
        order, places, weights, points, _, _ = leaves
        width, row_runs, band_count = points.shape[1], rows.shape[1] // WIDTH, counts.shape[1]
        in_band, in_any = np.empty((len(bands), band_count), np.int64), np.empty(len(bands), np.int64)

        def capped(gap: Any, parameter: Any) -> Any:
            """Still beyond the budget, but small enough to be subtracted again."""
            return lesser(penalty(gap, parameter), 2 * budget)

        def try_each(x: int, y: int, total: float) -> None:
            band = bands[places[x], places[y]]
            for run in runs:
                each = capped(load(rows, y * row_runs + run) - load(rows, x * row_runs + run), load(parameters, run))
                related = bits(total + sign * each <= budget)
                if flipped := ~related if sign > 0 else related:
                    for case, other in ((x, y), (y, x)):
                        first = (order[case] * band_count + band) * row_runs
                        add_where(flips, first + run, flipped, np.int32(-sign * weights[other]))

        cell = -1
        for leaf in range(len(points)):
            sort_lanes(leaves, leaf, bands, in_band, in_any)
            for y in range(leaf * WIDTH + 1, len(rows)):
                lanes = in_any[places[y]] & first_lanes(y - leaf * WIDTH)
                if not lanes:
                    continue
                cell += 1
                total, peak = load(totals, cell), load(peaks, cell)
                was_related = bits(total <= budget)
                if is_first:
                    for j in range(width):
                        peak = larger(peak, capped(rows[y, j] - load(points, leaf * width + j), parameters[j]))
                    store(peaks, cell, peak)
                for done, j in enumerate(changed):
                    total = total + signs[done] * capped(rows[y, j] - load(points, leaf * width + j), parameters[j])
                store(totals, cell, total)
                related = bits(total <= budget)
                moved, fragile = (
                    lanes & (related ^ was_related),
                    lanes & (related ^ bits(total + sign * peak <= budget)),
                )
                while moved:
                    lane, moved = lowest_bit(moved), moved & moved - 1
                    x, step = leaf * WIDTH + lane, 1 if related >> lane & 1 else -1
                    counts[order[x], bands[places[x], places[y]]] += step * weights[y]
                    counts[order[y], bands[places[x], places[y]]] += step * weights[x]
                while fragile:
                    lane, fragile = lowest_bit(fragile), fragile & fragile - 1
                    try_each(leaf * WIDTH + lane, y, totals[cell, lane])

    return kernel(advance, penalty, sort_lanes)
