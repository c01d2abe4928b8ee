"""The fastest way to each feature's answer without rsdb.

Reads are queries on a stored copy of the regions. All else starts from the scaled points in memory, with no index.
"""

import subprocess
import sys
from dataclasses import replace
from functools import cache, cached_property

import contest
import duckdb
import harness
import numpy as np
import peers
import pyarrow as pa
from contest import Result, fastest, in_duckdb
from sklearn.tree import DecisionTreeClassifier

import rsdb

_TUNED_OBJECTS = 20_000
_TIMED_SUBSETS = 3
_MOST_ROWS_FOR_TREE = 200_000


class Peers:
    """For one model, whose table is `rows`. Slices and arrays pick among those."""

    def __init__(self, db, rows, answers):
        self.rows, self.answers, self.relation = rows, answers, db.model("t").relation
        regions = db.sql("FROM t_regions WHERE support > 0").to_arrow_table()
        self.stored = {"regions": regions, "one_class": answers["regions of a class"], "changes": answers["changes"]}
        self.nominal, (self.points, self.classes) = peers.nominal(rows), peers.scaled(rows)
        self.all, self.last = slice(None), slice(len(rows) - 1, None)
        self.ninth = slice(len(rows) - len(rows) // 9, None)
        self.widens = isinstance(self.relation, rsdb.Neighborhood | rsdb.Tolerance)

    def by_feature(self):
        build, predict, one = self._count(self.all), self._count(self.ninth), self._count(self.last)
        widened = np.flatnonzero(self.answers["decide a ninth"]["widened"]) + self.ninth.start
        delete = self._count(slice(self.ninth.start), self.ninth) if self._has_pairs else self._group(self.ninth)
        tally = self._read("SELECT class, region, count(*) FROM regions GROUP BY ALL")
        return {
            "create": build,
            "delete a ninth": delete,
            "insert a ninth": predict.then(delete) if self._has_pairs else delete,
            **dict.fromkeys(("delete a row", "insert a row", "relabel a row", "neighbors"), one),
            **dict.fromkeys(("summary", "dependency"), tally),
            "regions of a class": self._read("FROM one_class"),
            "changes": self._read("FROM changes"),
            "predict a ninth": predict,
            "decide a ninth": self._widened(predict, widened),
            "explain": self._widened(one, np.intersect1d([6], self._short)),
            "status": in_duckdb("SELECT min(COLUMNS(*)), max(COLUMNS(*)), count(COLUMNS(*)) FROM t", t=self.rows),
            "verify": build,
            "evaluate": self._widened(tally, self._short),
            "tune": self._tune() if self.widens else tally,
            "reduct": self._reduct(),
            "rules": self._tree(),
        }

    @property
    def _has_pairs(self):
        return not isinstance(self.relation, rsdb.Equivalence)

    def _count(self, queries, sources=slice(None), relation=None, columns=slice(None), patience=contest.PATIENCE):
        if not self._has_pairs:
            return self._group(queries, columns)
        points = np.ascontiguousarray(self.points[:, columns])
        candidates = contest.counters(relation or self.relation, self.nominal[columns], points)
        return fastest(candidates, (points[queries], points[sources], self.classes[sources]), patience=patience)

    def _group(self, chosen, columns=slice(None)):
        """The class counts of the chosen rows' granules. It is given the values in bins, of equal width."""
        binned = np.where(self.nominal, self.points, np.floor(self.points * (self.relation.bins or 2**40)))
        table = pa.table({f"a{j}": column for j, column in enumerate(binned[chosen][:, columns].T)})
        return in_duckdb("SELECT *, count(*) FROM t GROUP BY ALL", t=table.append_column("c", [self.classes[chosen]]))

    def _read(self, query):
        return in_duckdb(query, **{name: rows for name, rows in self.stored.items() if name in query})

    @cached_property
    def _short(self):
        """The objects with too few neighbours to be judged on."""
        found = duckdb.from_arrow(self.stored["regions"]).filter("size <= 10").select("id - 1 AS row").distinct()
        return np.sort(found.fetchnumpy()["row"])

    def _widened(self, counted, queries):
        if not (self.widens and len(queries)):
            return counted
        points = peers.one_hot(self.points, self.nominal)
        return counted.then(fastest(contest.finders(points), (points[queries], points, self.classes)))

    def _tune(self):
        """One count, at the widest radius, is taken to serve for all."""
        tried = np.arange(min(_TUNED_OBJECTS, len(self.rows)))
        widest = replace(self.relation, radius=max(self.answers["tune"]["radius"].to_numpy()))
        return self._widened(self._count(tried, relation=widest), np.intersect1d(tried, self._short))

    def _reduct(self):
        """One whole count for each subset that a greedy search tries on its way to rsdb's reduct. A few are timed."""
        found = [self.rows.column_names.index(name) - 1 for name in self.answers["reduct"]] or [0]
        sizes = np.unique(np.linspace(1, len(found), _TIMED_SUBSETS).round().astype(int))
        timed = [self._count(self.all, relation=self.relation.strict(), columns=found[:k], patience=1) for k in sizes]
        each = np.interp(np.arange(len(found)) + 1, sizes, [result.seconds for result in timed])
        return Result(each @ (len(self.nominal) - np.arange(len(found))), max(timed).name, True)

    def _tree(self):
        """No library finds the same rules. A full tree's paths are the nearest thing."""
        points, classes = self.points[:_MOST_ROWS_FOR_TREE], self.classes[:_MOST_ROWS_FOR_TREE]
        taken = harness.seconds(lambda: DecisionTreeClassifier(random_state=0).fit(points, classes))
        return Result(taken * len(self.points) / len(points), "decision tree", len(points) < len(self.points))


def as_command(result):
    """The peer as a script, which has at least to start Python and import DuckDB and NumPy."""
    return result._replace(seconds=result.seconds + _start_up())


@cache
def _start_up():
    return harness.timed(lambda: subprocess.run([sys.executable, "-c", "import duckdb, numpy"], check=True))
