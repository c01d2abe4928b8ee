"""Each row of a batch as it stood on arrival, without applying the rows one at a time.

A row's counts are those before the batch, plus the arrivals and less the evictions up to its turn.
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
from rsdb.state import granules
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions
from rsdb.state.results import regions_table

_TURNS_COMPARED_DIRECTLY = 256


class Events(NamedTuple):
    """Objects entering (+1) and leaving (-1), by the turn on which they do."""

    turns: np.ndarray
    rows: np.ndarray  # Of their points; -1 for one that is related to no row of the batch.
    places: np.ndarray
    signs: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Events:
        return Events(*(field[chosen] for field in self))


def regions_on_arrival(state: ModelState, delta: Delta) -> pa.Table:
    """For a delta of new rows, in the order of their arrival, that has not been applied yet."""
    definition, classes, count = state.definition, delta.classes_before, len(delta.keys)
    arriving, group = granules.of_points(delta.new_points)
    known = granules.read_near(state, arriving)
    everything, rows = known.including(arriving)
    rows = rows[group]
    members, _ = granules.read_counts(state, known, classes)
    events, admitted = _events(delta, rows, known)
    width = len(classes.code_at)

    related = events.take(events.rows >= 0) if (events.rows < 0).any() else events
    if definition.relation.partitions:
        tables = [_running_in_granules(related, rows, members, width)]
    else:
        rule, points = definition.space.rule, definition.space.comparable(everything.points)
        cones = (rule.transform(points, cone) for cone in range(definition.relation.targets.cones))
        tables = [_running_by_search(rule, placed, related, rows, members, width) for placed in cones]

    regions = Regions(definition, dict(enumerate(classes.index_of_text, 1)), list(map(Tally.dense, tables)), count)
    shown = _targets_in_force(delta, events, regions) & admitted[:, None]
    turns, targets = np.divmod(np.flatnonzero(shown), max(len(regions.targets), 1))
    return regions_table(delta.keys, delta.new_places > 0, regions, turns, targets)


def no_regions() -> pa.Table:
    """The regions of no rows."""
    texts, counts = arrow.from_texts([]), np.empty(0, np.int64)
    columns = {"class": texts, "region": texts, "probability": np.empty(0), "support": counts, "size": counts}
    return arrow.table(id=texts, **columns)


def _events(delta: Delta, rows: np.ndarray, known: granules.Granules) -> tuple[Events, np.ndarray]:
    """The events, and whether each row was inside the window when it arrived."""
    turns = np.arange(len(rows))
    arrivals = Events(turns, rows, delta.new_places, np.ones(len(rows), np.int64))
    frontier = delta.frontier
    if frontier is None:
        return arrivals, np.ones(len(rows), bool)
    ranks, arrived = np.empty_like(turns), np.flatnonzero(frontier.ordinals >= 0)
    ranks[frontier.ordinals[arrived]] = arrived
    floors = frontier.floors(ranks)
    admitted = ranks >= floors
    passing = np.flatnonzero(admitted & ~delta.enters)  # In and out again within the batch.
    evicted_rows, near = np.full(len(delta.evicted_granules), -1), np.isin(delta.evicted_granules, known.ids)
    evicted_rows[near] = known.rows_of(delta.evicted_granules[near])
    exits = Events(
        np.searchsorted(floors, np.concatenate([frontier.evicted, ranks[passing]]), side="right"),
        np.concatenate([evicted_rows, rows[passing]]),
        np.concatenate([delta.evicted_places, delta.new_places[passing]]),
        np.full(len(evicted_rows) + len(passing), -1),
    )
    return Events(*map(np.concatenate, zip(exits, arrivals.take(admitted), strict=True))), admitted


def _running_in_granules(events: Events, rows: np.ndarray, members: Tally, width: int) -> np.ndarray:
    """[turn, place], where only equal points are related: running sums within each granule."""
    order = np.argsort(events.rows * (2 * len(rows)) + 2 * events.turns + (events.signs > 0))
    events = events.take(order)
    running = np.zeros((len(order) + 1, width), np.int32)
    running[np.arange(1, len(running)), events.places] = events.signs
    np.cumsum(running, axis=0, out=running)
    starts, arrivals = run_starts(events.rows), np.flatnonzero(events.signs > 0)
    first = np.repeat(starts, np.diff(starts, append=len(order)))[arrivals]
    table = np.zeros((len(rows), width), np.int32)
    table[events.turns[arrivals]] = running.take(arrivals + 1, axis=0) - running.take(first, axis=0)
    members.take(rows).add_to(table)
    return table


def _running_by_search(
    rule: Rule, points: np.ndarray, events: Events, rows: np.ndarray, members: Tally, width: int
) -> np.ndarray:
    """[turn, place], by halving: the first half's net events reach all of the second half's rows."""
    table = np.zeros((len(rows), width), np.int32)
    events = events.take(np.argsort(events.turns, kind="stable"))

    def during(start: int, stop: int) -> Events:
        return events.take(slice(*np.searchsorted(events.turns, [start, stop])))

    def credit(start: int, stop: int, weights: Tally) -> None:
        sources, weights = weights.compact()
        sums = search(rule, PointSet(points[rows[start:stop]]), PointSet(points[sources]), weights).sums
        sums.add_to(table[start:stop])

    credit(0, len(rows), members)
    pending = [(0, len(rows))]
    while pending:
        start, stop = pending.pop()
        if stop - start > _TURNS_COMPARED_DIRECTLY:
            middle = (start + stop) // 2
            earlier = during(start, middle)
            credit(middle, stop, Tally.of(earlier.rows, earlier.places, earlier.signs))
            pending += [(start, middle), (middle, stop)]
            continue
        now = during(start, stop)
        for pairs in related_pairs(rule, points[rows[start:stop]], points[now.rows]):
            turn, event = pairs[now.turns[pairs[:, 1]] <= start + pairs[:, 0]].T
            Tally.of(turn, now.places[event], now.signs[event]).add_to(table[start:stop])
    return table


def _targets_in_force(delta: Delta, events: Events, regions: Regions) -> np.ndarray:
    """[turn, target]: whether the class existed then; for a union, also some class outside it."""
    classes = delta.classes_before
    members = np.zeros((regions.height, len(classes.code_at)), np.int32)
    Tally.of(events.turns, events.places, events.signs).add_to(members)
    exists = np.cumsum(members, axis=0, out=members) > -np.array([0, *(c.members for c in classes.entries)])
    exists[:, classes.permanent] = True
    in_force = exists[:, regions.class_index]
    for number, target in enumerate(regions.targets if len(regions.cones) == 2 else ()):
        in_force[:, number] &= exists[:, 1 : target.first].any(axis=1) | exists[:, target.last + 1 :].any(axis=1)
    return in_force
