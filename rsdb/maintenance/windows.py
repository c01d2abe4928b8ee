"""Which rows a change moves into and out of a window. Only those near its edge are looked at."""

import heapq
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import Sql, render
from rsdb.maintenance import row_images
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState

_FEW_TO_SORT = 2_000


@dataclass(frozen=True)
class Frontier:
    """The changed rows, and the objects that they might displace or let back in, oldest first.

    A row's index here is its rank. Those from rank `floor` on are in the window after the change.
    """

    ordinals: np.ndarray  # The row's index among the changed ones, or -1.
    keys: pa.ChunkedArray
    granules: np.ndarray  # 0 for a row that was outside the window.
    codes: np.ndarray
    slots: int  # In a window of rows: how many of these fit.
    outlived: np.ndarray | None  # In a window of time: the floor when that row is the latest.

    @property
    def floor(self) -> int:
        if self.outlived is None:
            return max(len(self.ordinals) - self.slots, 0)
        return int(self.outlived[-1]) if len(self.outlived) else 0

    @property
    def evicted(self) -> np.ndarray:
        return np.flatnonzero(self.granules[: self.floor] > 0)

    @property
    def returning(self) -> np.ndarray:
        return self.floor + np.flatnonzero(((self.granules == 0) & (self.ordinals < 0))[self.floor :])

    def floors(self, arrivals: np.ndarray) -> np.ndarray:
        """Return the floor after each arrival, where the rows of those ranks are inserted one at a time."""
        settled = np.flatnonzero(self.ordinals < 0)
        if self.outlived is not None:
            return self.outlived[np.maximum.accumulate(np.maximum(arrivals, settled.max(initial=0)))]
        if (np.diff(arrivals, prepend=len(settled) - 1) == 1).all():  # In order, as nearly always.
            return np.maximum(arrivals + 1 - self.slots, 0)
        kept, floors, floor = settled.tolist(), [], 0
        for rank in arrivals.tolist():
            if len(kept) < self.slots:
                heapq.heappush(kept, rank)
            else:
                heapq.heappushpop(kept, rank)
                floor = kept[0]
            floors.append(floor)
        return np.array(floors, np.int64)


def duration_sql(definition: Definition) -> Sql:
    """Return the duration in SQL. A number is written as a decimal, so that it is subtracted exactly."""
    assert definition.window
    if isinstance(duration := definition.window.duration, str):
        return render(t"{duration}::INTERVAL")
    number = str(duration).removesuffix(".0")
    is_unsigned = definition.position_type.startswith("U")  # Then the edge may lie below what the type holds.
    return Sql(f"{number}::HUGEINT" if is_unsigned and number.isdigit() else number)


def retreats(state: ModelState, given: pa.Table) -> list[int]:
    """Return the new rows that move the window's edge back as they arrive, because months differ in length."""
    definition, order = state.definition, state.definition.order
    if not (definition.window and definition.window.duration and order and order.type.startswith("TIMESTAMP")):
        return []
    column = next((column for column in given.column_names if column.lower() == order.name.lower()), None)
    if column is None or len(given) == 0:
        return []
    found = state.session.rows(
        "windows/retreats",
        objects=state.table("objects"),
        given=arrow.table(ordinal=np.arange(len(given)), position=given[column]),
        duration=duration_sql(definition),
        position=definition.position_of(render(t"position::{Sql(order.type)}")),
    )
    return [ordinal for (ordinal,) in found]


def frontier(state: ModelState, changed: pa.Table) -> Frontier:
    if _are_new_and_in_order(state, changed):  # Then, if the first is the latest row yet, the others need no sort.
        start = _frontier(state, changed, sorted_rows=1)
        if start.ordinals[-1] == 0:
            later = np.arange(1, len(changed))
            granules, codes = (np.append(each, 0 * later) for each in (start.granules, start.codes))
            keys = pa.chunked_array([*start.keys.chunks, *changed["id"][1:].chunks])
            return Frontier(np.append(start.ordinals, later), keys, granules, codes, start.slots, None)
    return _frontier(state, changed, len(changed))


def _are_new_and_in_order(state: ModelState, changed: pa.Table) -> bool:
    window, positions = state.definition.window, changed["position"]
    if not (window and window.rows and len(changed) > _FEW_TO_SORT and changed["old_hash"].null_count == len(changed)):
        return False
    is_ordered = pa.types.is_integer(positions.type) or pa.types.is_timestamp(positions.type)
    if not is_ordered or positions.null_count:
        return False
    numbers = arrow.to_numpy(positions.cast(pa.int64()) if pa.types.is_timestamp(positions.type) else positions)
    return bool((numbers[:-1] < numbers[1:]).all())


def _frontier(state: ModelState, changed: pa.Table, sorted_rows: int) -> Frontier:
    definition = state.definition
    assert definition.window
    arrivals = len(changed) - changed["new_hash"].null_count
    departures = len(changed) - changed["old_granule"].null_count
    parts = {
        "objects": state.table("objects"),
        "changed": arrow.table(ordinal=np.arange(len(changed)), id=changed["id"], position=changed["position"])[
            :sorted_rows
        ],
        "all_unchanged": changed["old_hash"].null_count == len(changed),
        "key_type": definition.key_type,
        "travel_type": row_images.travel_type(definition),
        "position_type": definition.position_type,
    }
    rows = definition.window.rows
    if rows is None:
        found = state.session.small_arrow("windows/frontier_by_duration", duration=duration_sql(definition), **parts)
    else:
        staying = state.totals.objects - departures
        pushed = min(max(staying + arrivals - rows, 0), staying) if departures == 0 else arrivals
        found = state.session.small_arrow("windows/frontier_by_rows", arrivals=pushed, departures=departures, **parts)
    granules = arrow.to_numpy(found["granule"])
    safe = state.totals.objects - departures - np.count_nonzero(granules)
    return Frontier(
        ordinals=arrow.to_numpy(found["ordinal"]),
        keys=found["id"],
        granules=granules,
        codes=arrow.to_numpy(found["class"]),
        slots=int((rows or 0) - safe),
        outlived=arrow.to_numpy(found["outlived"]) if rows is None else None,
    )
