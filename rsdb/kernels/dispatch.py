"""The choice of a backend for each counting job.

NumPy starts at once, so it takes the small jobs. A compiled kernel is far quicker, but the first
use of one in a process waits for Numba. A cluster runs the same kernels on blocks of the points,
and pays only where many pairs remain after pruning. Every backend gives the same counts.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Literal

from rsdb.arguments import choice
from rsdb.kernels import cluster

type Backend = Literal["numpy", "compiled", "cluster"]

# Work is measured in comparisons of one attribute. Each takes NumPy about a nanosecond.
_WORK_TO_USE_KERNEL = 300_000
_WORK_TO_LOAD_KERNEL = 300_000_000
_WORK_TO_USE_CLUSTER = 50_000_000_000  # One machine does less in about a second at most.
_WORK_PER_POINT_SENT = 150_000  # A task that has less spends much of its time on building trees.
_WORK_PER_PAIR = 4
_LEAVES_PER_BLOCK = 512  # A task then takes far longer than Dask needs to schedule it.

_forced: Backend | None = None
_loaded: set[Hashable] = set()


@contextmanager
def use_backend(backend: Backend) -> Iterator[None]:
    """Run every job on one backend, whatever its size, in all threads. This is for tests and benchmarks.

    Under "cluster", each leaf is a block of its own, and a job that cannot go to a cluster is compiled.
    """
    global _forced
    choice(backend, "backend", "numpy", "compiled", "cluster")
    previous, _forced = _forced, backend
    try:
        yield
    finally:
        _forced = previous


def work_of(pairs: int, attributes: int) -> int:
    """Return the work of comparing so many pairs, if none is pruned."""
    return pairs * (attributes + _WORK_PER_PAIR)


def use_compiled(kernel: Hashable, work: float, expected_work: float | None = None) -> bool:
    """Return whether a job should run compiled, rather than in NumPy.

    `kernel` identifies the compiled code that the job would load. `expected_work` is all the work
    that loading it would speed up, if that is not just this job's.
    """
    if _forced:
        return _forced != "numpy"
    if work < _WORK_TO_USE_KERNEL:
        return False
    if (work if expected_work is None else expected_work) >= _WORK_TO_LOAD_KERNEL:
        _loaded.add(kernel)
    return kernel in _loaded


def cluster_tasks(search: cluster.Search, work: int) -> cluster.Tasks | None:
    """Return a compiled job's tasks for the current cluster, or None if the job should stay on this machine."""
    workers = cluster.current.get()
    if workers is None or _forced == "compiled":
        return None
    if _forced == "cluster":
        return cluster.Tasks(workers, search, leaves_per_block=1)
    if work < _WORK_TO_USE_CLUSTER or (remaining := work * search.share_compared()) < _WORK_TO_USE_CLUSTER:
        return None
    tasks = cluster.Tasks(workers, search, _LEAVES_PER_BLOCK)
    return tasks if remaining >= _WORK_PER_POINT_SENT * tasks.points_sent else None
