"""Running a count on a Dask cluster. Counts add over blocks of points, so each pair of blocks is one task."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np

from rsdb.errors import Error
from rsdb.kernels import threads
from rsdb.kernels.rule import Penalty
from rsdb.progress import progress

LEAST_WORK = 50_000_000_000  # Comparisons of one attribute. Less takes one machine about a second at most.
BLOCK = 1 << 15  # Points. A task then takes far longer than Dask needs to schedule it.
PATIENCE = 3  # Seconds to wait for the scheduler,
PATIENCE_WITHOUT_WORKERS = 30  # and for a worker, which may be restarting.

current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


def for_work(work: int) -> Cluster | None:
    """The cluster of the call that is under way, if so much work is worth sending to it."""
    return current.get() if work >= LEAST_WORK else None


@contextmanager
def connected(address: Any) -> Iterator[Cluster]:
    """From a scheduler's address or a Dask cluster; or from a Dask client, which stays the caller's."""
    try:
        import distributed
    except ImportError as error:
        raise Error("A cluster needs Dask. Install rsdb with its extra `cluster`.") from error
    if isinstance(address, distributed.Client):
        yield Cluster(address)
        return
    try:
        client = distributed.Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise Error(
            f'No Dask scheduler answers at "{address}": {error}\nCheck the address, or connect without a cluster.'
        ) from error
    try:
        yield Cluster(client)
    finally:
        with suppress(OSError):  # A scheduler that is gone needs no farewell.
            client.close(timeout=PATIENCE)


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def over_pairs(
        self, function: Callable[[Any, Any], Any], targets: Sequence[Any], sources: Sequence[Any], pairs: np.ndarray
    ) -> Iterator[tuple[int, int, Any]]:
        """`i, j, function(targets[i], sources[j])` for each pair, as they finish."""
        client, job = self._client, uuid.uuid4().hex
        waiting: dict[Any, tuple[int, int]] = {}
        xs = ys = dict[int, Any]()
        try:
            with warnings.catch_warnings(), progress("Counting on the cluster", len(pairs)) as advance:
                # Blocks travel as tasks, not by `scatter`, so that the scheduler can make good a lost worker's.
                warnings.filterwarnings("ignore", "Sending large graph")
                xs, ys = (
                    {i: client.submit(_kept, side[i], key=f"block-{job}{n}.{i}") for i in set(pairs[:, n].tolist())}
                    for n, side in enumerate((targets, sources))
                )
                for i, j in pairs.tolist():
                    waiting[client.submit(_on_worker, function, xs[i], ys[j], key=f"count-{job}{i}.{j}")] = i, j
                for finished, results in self._as_finished(waiting):
                    yield from (
                        (*waiting.pop(future), result) for future, result in zip(finished, results, strict=True)
                    )
                    advance(len(finished))
        except Error:
            raise
        except Exception as error:
            raise Error(
                f"The cluster failed, and nothing was changed: {error!r}\n"
                "See that it is up, with this version of rsdb on its workers; or connect without it."
            ) from error
        finally:
            for future in (*waiting, *xs.values(), *ys.values()):
                future.release()

    def _as_finished(self, waiting: dict[Any, Any]) -> Iterator[tuple[list[Any], list[Any]]]:
        last_seen = time.monotonic()
        while waiting:
            time.sleep(0.02)
            if finished := [future for future in waiting if future.done()]:
                yield finished, self._client.gather(finished)
            elif self._client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > PATIENCE_WITHOUT_WORKERS:
                raise Error("The cluster has no workers, and nothing was changed. Start one, or connect without it.")


def blocks(points: np.ndarray) -> list[np.ndarray]:
    """The rows of each block. Halving along the widest attribute keeps near points together."""
    done, pending = [], [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        if len(rows) <= BLOCK:
            done.append(rows)
        elif points.shape[1] == 0:
            pending += np.array_split(rows, 2)
        else:
            sample = np.nan_to_num(points[rows[:: len(rows) // 256 + 1]], posinf=0, neginf=0)
            keys = points[rows, np.ptp(sample, axis=0).argmax()]
            pending += np.array_split(rows[np.argpartition(keys, (len(rows) + 1) // 2)], 2)
    return done


def least_penalties(
    penalty: Penalty, parameters: np.ndarray, targets: Sequence[np.ndarray], sources: Sequence[np.ndarray]
) -> Iterator[np.ndarray]:
    """For each block of targets, [source block, attribute]: the least penalty between a point of each."""
    low, high = (np.array([extreme(block, axis=0) for block in sources]) for extreme in (np.min, np.max))
    for block in targets:
        with np.errstate(invalid="ignore", over="ignore"):  # A NaN makes its block's bounds NaN, and the gap 0.
            gaps = np.fmax(low - block.max(axis=0), 0) - np.fmax(block.min(axis=0) - high, 0)
            least = penalty(gaps, parameters) * 1.0
        yield least


def _kept(block: Any) -> Any:
    return block


def _on_worker(function: Callable[[Any, Any], Any], targets: Any, sources: Any) -> Any:
    threads.become_worker()
    return function(targets, sources)
