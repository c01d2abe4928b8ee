"""Timing the peers that can do a job against one another, so that only the fastest is held against rsdb."""

import math
from functools import partial
from typing import NamedTuple

import duckdb
import harness
import numpy as np
import peers
import pyarrow as pa
from harness import seconds

import rsdb

PATIENCE = 5  # Seconds. A slower peer is timed on some of its queries, and scaled.
WORTH_A_TARGET = 0.2
_MOST_TERMS_IN_SQL = 100  # A longer sum passes DuckDB's limit on depth.


class Result(NamedTuple):
    seconds: float
    name: str
    is_scaled: bool = False

    def __str__(self):
        return self.name + (", scaled" if self.is_scaled else "")

    def then(self, other):
        """Both jobs, under the name of the longer."""
        return Result(self.seconds + other.seconds, max(self, other).name, self.is_scaled or other.is_scaled)

    def misses(self, ours):
        """Whether a time of rsdb's falls short of twice the speed of a peer that takes a while."""
        return bool(WORTH_A_TARGET < self.seconds < 2 * ours)

    def ratio(self, ours):
        return f"{float(f'{self.seconds / ours:.2g}'):g}x"


def counters(relation, nominal, points):
    """The peers that can count under this relation, each as a function of (queries, points, classes)."""
    width = points.shape[1]
    if isinstance(relation, rsdb.Dominance):
        allowance = width - math.ceil(round(width * relation.credibility, 9))
        matrix = partial(peers.matrix_counts, fails=peers.worse(nominal), allowance=allowance, converse=True)
        return _both_ways("NumPy", matrix)
    if isinstance(relation, rsdb.Tolerance):
        fails = peers.mismatches(np.full(width, relation.radius * peers.TIE))
        allowance = math.floor(round(relation.mismatch_share * (width + 1), 9))
        return _both_ways("NumPy", partial(peers.matrix_counts, fails=fails, allowance=allowance))
    others = {"SciPy": peers.scipy_counts, "scikit-learn": peers.sklearn_counts}
    others |= {"DuckDB": peers.sql_counts} if width <= _MOST_TERMS_IN_SQL else {}
    others = {} if np.isnan(points).any() else {name: partial(f, radius=relation.radius) for name, f in others.items()}
    return others | _both_ways("matrix product", partial(peers.product_counts, radius=relation.radius))


def finders(points):
    """The peers that can find the nearest of these points."""
    complete = {"SciPy": peers.scipy_nearest, "scikit-learn": peers.sklearn_nearest}
    return ({} if np.isnan(points).any() else complete) | _both_ways("matrix product", peers.product_nearest)


def fastest(candidates, *passes, patience=PATIENCE):
    """The peer that does the passes, each (queries, points, classes), soonest."""
    best = Result(math.inf, "none")
    for name, peer in candidates.items():
        times, scaled = zip(*(_time(peer, *each, patience, best.seconds) for each in passes), strict=True)
        best = min(best, Result(sum(times), name, any(scaled)))
    return best


def in_duckdb(query: str, **tables: pa.Table):
    """A query on tables that are in DuckDB's memory already."""
    with duckdb.connect() as plain:
        for name, rows in tables.items():
            plain.from_arrow(rows).create(name)
        return Result(harness.timed(lambda: plain.sql(query).to_arrow_table(), runs=3), "DuckDB")


def _both_ways(name, peer):
    return {name: peer, f"threaded {name}": peers.in_threads(peer)}


def _time(peer, queries, points, classes, patience, to_beat):
    """The time for all queries, and whether it was scaled up from some. A peer that cannot win is soon stopped."""

    def run(count):
        return seconds(lambda: peer(queries[:count], points, classes))

    setup, tried = run(2), 64
    if setup > 2 * to_beat:
        return setup, False
    while tried < len(queries):
        taken = run(tried)
        whole = setup + max(taken - setup, 0) * len(queries) / tried
        is_telling = taken > 2 * setup + 0.02
        if is_telling and (whole > 3 * to_beat or (whole > patience and taken > max(patience / 10, 3 * setup))):
            return whole, True
        tried = len(queries) if is_telling and whole < patience else tried * (4 if taken > 1.3 * setup else 16)
    taken = run(len(queries))
    return min(taken, run(len(queries))) if taken < min(1, 2 * to_beat) else taken, False
