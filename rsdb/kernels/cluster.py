"""Running a search on a Dask cluster. Counts add up over blocks of points, so each pair of blocks is one task."""

import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

lazy import distributed
lazy import numpy as np

from rsdb.errors import Error
lazy from rsdb.kernels import threads
lazy from rsdb.kernels.tree import Tree
lazy from rsdb.progress import progress

PATIENCE = 3  # Seconds to wait for the scheduler.
PATIENCE_WITHOUT_WORKERS = 30  # Seconds to wait for a worker, which may be restarting.
_SAMPLED_TARGETS = 32
_SAMPLED_CELLS = 1 << 15  # Of the sources, for each sampled leaf of targets.

current: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def connected(address: Any) -> Iterator[Cluster]:
    """Connect to a scheduler's address or a Dask cluster. A Dask client is used as it is, and is left open."""
    try:
        client_class = distributed.Client
    except ImportError as error:
        raise Error("A cluster needs Dask. Install rsdb with its extra `cluster`.") from error
    if isinstance(address, client_class):
        yield Cluster(address)
        return
    try:
        client = client_class(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise Error(
            f'No Dask scheduler answers at "{address}": {error}\nCheck the address, or connect without a cluster.'
        ) from error
    try:
        yield Cluster(client)
    finally:
        with suppress(OSError):  # The scheduler may be gone.
            client.close(timeout=PATIENCE)


class Cluster:
    """A connection to Dask."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def over_pairs(
        self, function: Callable[[Any, Any], Any], targets: Sequence[Any], sources: Sequence[Any], pairs: np.ndarray
    ) -> Iterator[tuple[int, int, Any]]:
        """Yield `i, j, function(targets[i], sources[j])` for each pair, as they finish."""
        client, job = self._client, uuid.uuid4().hex
        waiting: dict[Any, tuple[int, int]] = {}
        xs = ys = dict[int, Any]()
        try:
            with warnings.catch_warnings(), progress("Counting on the cluster", len(pairs)) as advance:
                # Blocks travel as tasks, not by `scatter`, so that a lost worker's can be sent again.
                warnings.filterwarnings("ignore", "Sending large graph")
                xs, ys = (
                    {i: client.submit(_identity, side[i], key=f"block-{job}{n}.{i}") for i in set(pairs[:, n].tolist())}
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


class Search:
    """What decides which pairs a compiled search has to compare.

    `is_near` takes gaps as [pair, attribute], and returns whether each pair may be related. A self-join needs each
    pair of blocks in only one direction. With `adds_whole_leaves`, a leaf wholly within reach needs no comparisons.
    """

    def __init__(
        self,
        targets: Tree,
        sources: Tree,
        is_near: Callable[[np.ndarray], np.ndarray],
        is_self_join: bool = False,
        adds_whole_leaves: bool = False,
    ) -> None:
        self.targets, self.sources, self.is_near = targets, sources, is_near
        self.is_self_join, self.adds_whole_leaves = is_self_join, adds_whole_leaves

    def share_compared(self) -> float:
        """Estimate the share of all pairs that the trees do not prune, from a sample of the pairs of leaves."""
        random, (lows, highs) = np.random.default_rng(0), self.sources.leaf_bounds()
        x_lows, x_highs = self.targets.leaf_bounds()
        _, width, lanes = self.sources.points.shape
        shares = []
        for x in random.integers(len(x_lows), size=_SAMPLED_TARGETS):
            ys = random.integers(len(lows), size=_SAMPLED_CELLS // (width + 1) + 1)
            points = self.sources.points[ys, :, random.integers(lanes, size=len(ys))]
            near_leaves = self.near_boxes(x_lows[x], x_highs[x], lows[ys], highs[ys])
            if self.adds_whole_leaves:
                near_leaves &= ~self._whole_boxes(x_lows[x], x_highs[x], lows[ys], highs[ys])
            near_points = near_leaves & self.near_boxes(x_lows[x], x_highs[x], points, points)
            # A kernel tests all points of a near leaf against the box at once, and compares those that pass.
            shares.append(near_leaves.mean() / lanes + near_points.mean())
        return float(np.mean(shares))

    def near_boxes(self, low: np.ndarray, high: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        """Return which boxes of sources may hold a neighbour of some point in one box of targets."""
        with np.errstate(invalid="ignore", over="ignore"):  # Missing values are NaN or infinite.
            return self.is_near(np.fmax(lows - high, 0) - np.fmax(low - highs, 0))

    def _whole_boxes(self, low: np.ndarray, high: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            below, above = lows - high, highs - low
            return self.is_near(below) & self.is_near(above) & self.is_near(np.where(-below > above, below, above))


class Tasks:
    """A search cut into blocks of consecutive leaves, with a task for each pair of blocks that may hold neighbours."""

    def __init__(self, cluster: Cluster, search: Search, leaves_per_block: int) -> None:
        self._cluster = cluster
        self.target_rows, x_lows, x_highs = search.targets.split(leaves_per_block)
        self.source_rows, lows, highs = search.sources.split(leaves_per_block)
        is_near = np.array([search.near_boxes(x_lows[i], x_highs[i], lows, highs) for i in range(len(x_lows))])
        self.pairs = np.argwhere(np.triu(is_near) if search.is_self_join else is_near)

    @property
    def points_sent(self) -> int:
        return sum(len(self.target_rows[i]) + len(self.source_rows[j]) for i, j in self.pairs.tolist())

    def run(
        self, function: Callable[[Any, Any], Any], targets: Sequence[Any], sources: Sequence[Any]
    ) -> Iterator[tuple[int, int, Any]]:
        """Yield `i, j, function(targets[i], sources[j])` for each task, given what each block's task needs."""
        return self._cluster.over_pairs(function, targets, sources, self.pairs)


def _identity(block: Any) -> Any:
    return block


def _on_worker(function: Callable[[Any, Any], Any], targets: Any, sources: Any) -> Any:
    threads.become_worker()
    return function(targets, sources)
