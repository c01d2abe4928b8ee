"""The regions of each row of a batch as they stood on its arrival, found without applying the rows one at a time.

Row `i` of the batch arrives at time `i`. Its counts are those before the batch, plus the arrivals and
less the evictions up to that time.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.radius import search
from rsdb.kernels.radius.in_numpy import related_pairs
from rsdb.kernels.rule import Rule
from rsdb.kernels.tally import Tally, run_starts
from rsdb.maintenance.delta import Delta
from rsdb.state import counts, granules
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions

_ROWS_COMPARED_DIRECTLY = 256


class Events(NamedTuple):
    """Objects that enter (+1) or leave (-1), with the time at which they do."""

    times: np.ndarray
    rows: np.ndarray  # The row of its point, or -1 if that is related to no row of the batch.
    class_indexes: np.ndarray
    signs: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Events:
        return Events(*(field[chosen] for field in self))


def regions_on_arrival(state: ModelState, delta: Delta) -> pa.Table:
    """The delta must hold only new rows, in the order of their arrival, and not have been applied yet."""
    definition, classes, count = state.definition, delta.classes_before, len(delta.keys)
    arriving, group = granules.of_points(delta.new_points)
    known = granules.read_near(state, arriving)
    everything, rows = known.including(arriving)
    rows = rows[group]
    members = counts.read_members(state, known, classes)
    events, admitted = _events(delta, rows, known)
    width = len(classes.code_at)

    related = events.take(events.rows >= 0) if (events.rows < 0).any() else events
    if definition.relation.partitions:
        tables = [_running_in_granules(related, rows, members, width)]
    else:
        rule, points = definition.space.rule, definition.space.comparable(everything.points)
        cones = (rule.transform(points, cone) for cone in range(definition.relation.targets.cones))
        tables = [_running_by_search(rule, transformed, related, rows, members, width) for transformed in cones]

    regions = Regions(definition, dict(enumerate(classes.index_of_text, 1)), list(map(Tally.dense, tables)), count)
    shown = _targets_in_force(delta, events, regions) & admitted[:, None]
    times, targets = np.divmod(np.flatnonzero(shown), max(len(regions.targets), 1))
    return regions.table(delta.keys, delta.new_classes > 0, times, targets)


def no_regions() -> pa.Table:
    """Return the result for an empty batch."""
    texts, numbers = arrow.from_texts([]), np.empty(0, np.int64)
    columns = {"class": texts, "region": texts, "probability": np.empty(0), "support": numbers, "size": numbers}
    return arrow.table(id=texts, **columns)


def _events(delta: Delta, rows: np.ndarray, known: granules.Granules) -> tuple[Events, np.ndarray]:
    """Return the events, and whether each row was inside the window when it arrived."""
    times = np.arange(len(rows))
    arrivals = Events(times, rows, delta.new_classes, np.ones(len(rows), np.int64))
    frontier = delta.frontier
    if frontier is None:
        return arrivals, np.ones(len(rows), bool)
    ranks, arrived = np.empty_like(times), np.flatnonzero(frontier.ordinals >= 0)
    ranks[frontier.ordinals[arrived]] = arrived
    floors = frontier.floors(ranks)
    admitted = ranks >= floors
    passing = np.flatnonzero(admitted & ~delta.enters)  # In and out again within the batch.
    evicted_rows = known.rows_of(delta.evicted_granules)
    exits = Events(
        np.searchsorted(floors, np.concatenate([frontier.evicted, ranks[passing]]), side="right"),
        np.concatenate([evicted_rows, rows[passing]]),
        np.concatenate([delta.evicted_classes, delta.new_classes[passing]]),
        np.full(len(evicted_rows) + len(passing), -1),
    )
    return Events(*map(np.concatenate, zip(exits, arrivals.take(admitted), strict=True))), admitted


def _running_in_granules(events: Events, rows: np.ndarray, members: Tally, width: int) -> np.ndarray:
    """Return the counts by time and class index where only equal points are related, as running sums by granule."""
    order = np.argsort(events.rows * (2 * len(rows)) + 2 * events.times + (events.signs > 0))
    events = events.take(order)
    running = np.zeros((len(order) + 1, width), np.int32)
    running[np.arange(1, len(running)), events.class_indexes] = events.signs
    np.cumsum(running, axis=0, out=running)
    starts, arrivals = run_starts(events.rows), np.flatnonzero(events.signs > 0)
    first = np.repeat(starts, np.diff(starts, append=len(order)))[arrivals]
    table = np.zeros((len(rows), width), np.int32)
    table[events.times[arrivals]] = running.take(arrivals + 1, axis=0) - running.take(first, axis=0)
    members.take(rows).add_to(table)
    return table


def _running_by_search(
    rule: Rule, points: np.ndarray, events: Events, rows: np.ndarray, members: Tally, width: int
) -> np.ndarray:
    """Return the counts by time and class index.

    The batch is halved again and again. All events of a first half precede all rows of its second
    half, so one search counts them. Within a short run, each row is compared with each earlier event.
    """
    table = np.zeros((len(rows), width), np.int32)
    events = events.take(np.argsort(events.times, kind="stable"))

    def during(start: int, stop: int) -> Events:
        return events.take(slice(*np.searchsorted(events.times, [start, stop])))

    def credit(start: int, stop: int, weights: Tally) -> None:
        sources, weights = weights.compact()
        sums = search(rule, PointSet(points[rows[start:stop]]), PointSet(points[sources]), weights).sums
        sums.add_to(table[start:stop])

    credit(0, len(rows), members)
    pending = [(0, len(rows))]
    while pending:
        start, stop = pending.pop()
        if stop - start > _ROWS_COMPARED_DIRECTLY:
            middle = (start + stop) // 2
            earlier = during(start, middle)
            credit(middle, stop, Tally.of(earlier.rows, earlier.class_indexes, earlier.signs))
            pending += [(start, middle), (middle, stop)]
            continue
        now = during(start, stop)
        for pairs in related_pairs(rule, points[rows[start:stop]], points[now.rows]):
            time, event = pairs[now.times[pairs[:, 1]] <= start + pairs[:, 0]].T
            Tally.of(time, now.class_indexes[event], now.signs[event]).add_to(table[start:stop])
    return table


def _targets_in_force(delta: Delta, events: Events, regions: Regions) -> np.ndarray:
    """Return, by time and target, whether its class existed then. A union also needs some class outside it."""
    classes = delta.classes_before
    members = np.zeros((regions.height, len(classes.code_at)), np.int32)
    Tally.of(events.times, events.class_indexes, events.signs).add_to(members)
    exists = np.cumsum(members, axis=0, out=members) > -classes.members
    exists[:, classes.permanent] = True
    in_force = exists[:, regions.class_index]
    for number, target in enumerate(regions.targets if regions.kind.is_ordered else ()):
        in_force[:, number] &= exists[:, 1 : target.first].any(axis=1) | exists[:, target.last + 1 :].any(axis=1)
    return in_force
