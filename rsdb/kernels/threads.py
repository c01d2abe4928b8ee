"""Sharing tasks among the cores. Kernels release the GIL, so threads will do."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_this_thread = threading.local()
T = TypeVar("T")


def in_threads[T](function: Callable[[Any], T], tasks: Sequence[Any]) -> Iterator[T]:
    """`map` over all cores. Tasks that have not begun are dropped if the caller stops early."""
    if len(tasks) == 1 or COUNT == 1 or hasattr(_this_thread, "is_worker"):
        return map(function, tasks)
    return _pool().map(function, tasks)


def become_worker() -> None:
    """The other cores are busy with this thread's siblings, so it will run its own tasks in turn."""
    _this_thread.is_worker = True


@cache
def _pool() -> ThreadPoolExecutor:
    """Kept, because a new thread takes milliseconds to reach an idle core."""
    return ThreadPoolExecutor(COUNT, "rsdb", become_worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
