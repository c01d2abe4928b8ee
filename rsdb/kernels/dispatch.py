"""The choice of a backend for each counting job.

NumPy starts at once, so it takes the small jobs. A compiled kernel is far quicker, but the first
use of one in a process waits for Numba. Every backend gives the same counts.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Literal

from rsdb.arguments import choice

type Backend = Literal["numpy", "compiled"]

# Work is measured in comparisons of one attribute. Each takes NumPy about a nanosecond.
_WORK_TO_LOAD_KERNEL = 300_000_000
_WORK_TO_USE_KERNEL = 300_000

_forced: Backend | None = None
_loaded: set[Hashable] = set()


@contextmanager
def use_backend(backend: Backend) -> Iterator[None]:
    """Run every job on one backend, whatever its size, in all threads. This is for tests and benchmarks."""
    global _forced
    choice(backend, "backend", "numpy", "compiled")
    previous, _forced = _forced, backend
    try:
        yield
    finally:
        _forced = previous


def choose(kernel: Hashable, work: float, expected_work: float | None = None) -> Backend:
    """Return the backend that finishes a job soonest.

    `kernel` identifies the compiled code that the job would load. `expected_work` is all the work
    that loading it would speed up, if that is not just this job's.
    """
    if _forced:
        return _forced
    is_worth_loading = (work if expected_work is None else expected_work) >= _WORK_TO_LOAD_KERNEL
    if work < _WORK_TO_USE_KERNEL or not (kernel in _loaded or is_worth_loading):
        return "numpy"
    _loaded.add(kernel)
    return "compiled"
