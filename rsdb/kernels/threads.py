"""Sharing a job among the cores. Kernels release the GIL, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from rsdb.progress import progress

COUNT = os.process_cpu_count() or 1
_LEAST_WORK_PER_TASK = 10_000_000
_MOST_WORK_PER_TASK = 4_000_000_000  # Keeps Ctrl-C and the progress bar responsive.
_MOST_CELLS_PER_TASK = 1 << 21
_this_thread = threading.local()


def map_leaves[T](
    function: Callable[[range], T], leaves: int, work: int, cells_per_leaf: int, description: str
) -> Iterator[T]:
    """Split a tree's leaves into ranges, and yield the function's result for each, in order.

    `work` is that of the whole job. `cells_per_leaf` is the size of one leaf's output, which limits a range's length.
    """
    shares = max(min(8 * COUNT, work // _LEAST_WORK_PER_TASK), work // _MOST_WORK_PER_TASK, 1)
    step = max(min(-(-leaves // shares), _MOST_CELLS_PER_TASK // cells_per_leaf), 1)
    tasks = [range(first, min(first + step, leaves)) for first in range(0, leaves, step)]
    with progress(description, len(tasks)) as advance:
        for result in in_threads(function, tasks):
            yield result
            advance(1)


def in_threads[T](function: Callable[[Any], T], tasks: Sequence[Any]) -> Iterator[T]:
    """Map the function over the tasks on all cores. Tasks that have not begun are dropped if the caller stops early."""
    if len(tasks) == 1 or COUNT == 1 or hasattr(_this_thread, "is_worker"):
        return map(function, tasks)
    return _pool().map(function, tasks)


def become_worker() -> None:
    """Make this thread run its own tasks in turn, because its siblings keep the other cores busy."""
    _this_thread.is_worker = True


@cache
def _pool() -> ThreadPoolExecutor:
    """Return the one pool. It is kept, because a new thread takes milliseconds to reach an idle core."""
    return ThreadPoolExecutor(COUNT, "rsdb", become_worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
