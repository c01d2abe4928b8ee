"""Hypothesis drives writes, other connections, rollbacks and settings in any order. Brute force is the judge.

Set RSDB_STATEFUL_OPERATIONS, for example to 100000, for a long run with new random choices. An operation is
a write, the end of a transaction, a change of settings or a rebuild.
"""

import os
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from worlds import ATTRIBUTES, RELATIONS, WINDOWS, World, as_dict

import rsdb

LONG_RUN = int(os.environ.get("RSDB_STATEFUL_OPERATIONS", 0))
MOST_ROWS = 25  # The brute force takes the square of this.
counts = st.integers(1, 12)
done = Counter()


class Abandon(Exception):
    pass


def remember_pairs(reference):
    """Judge each pair of points only once, which makes a long run several times as fast."""
    related, point, known = reference.related, itemgetter(*ATTRIBUTES), {}

    def remembered(x, y, subset=None):
        if (pair := (point(x), point(y))) not in known:
            known[pair] = related(x, y)
        return known[pair]

    reference.related = remembered


class Table(RuleBasedStateMachine):
    @initialize(
        relation=st.sampled_from(list(RELATIONS)),
        window=st.sampled_from(list(WINDOWS)),
        seed=st.integers(0, 999),
        size=st.integers(8, 25),
        boolean=st.booleans(),
        most=st.sampled_from([0, 100, 10**6]),
        in_file=st.booleans(),
    )
    def create(self, relation, window, seed, size, boolean, most, in_file):
        self.folder, self.resident = tempfile.mkdtemp(), None
        path = Path(self.folder, "world.duckdb") if in_file else ":memory:"
        self.world = World(relation, window, seed, size, path, boolean, max_stored_pairs=most)
        remember_pairs(self.world.reference)
        self.steps = 0

    @precondition(lambda self: len(self.world.rows) < MOST_ROWS)
    @rule(count=counts, by_sql=st.booleans())
    def insert(self, count, by_sql):
        self.world.insert(self.world.new_rows(count), by_sql)

    @rule(count=st.sampled_from([1, 1, 2, 5, 60]), by_sql=st.booleans())
    def delete(self, count, by_sql):
        self.world.delete([0, *self.world.some_keys(count)], by_sql)

    @rule(count=counts)
    def upsert(self, count):
        self.world.upsert([self.world.new_row(key) for key in self.world.some_keys(count)])

    @rule(count=counts)
    def update_by_sql(self, count):
        self.update_on(self.world.db, count)

    @rule(count=counts, stays_open=st.booleans())
    def write_on_another_connection(self, count, stays_open):
        client = self.resident or self.world.client()
        self.update_on(client, count)
        self.resident = client if stays_open else client.close()

    @rule(count=counts)
    def commit_a_transaction_begun_before_rsdbs_last_look(self, count):
        with self.world.client() as client:
            client.begin()
            self.update_on(client, count)
            self.world.model.dependency()
            client.commit()
        self.world.random_write()
        done["operations"] += 1

    @rule(count=counts)
    def write_through_another_rsdb(self, count):
        with self.world.client() as client, rsdb.connect(client) as other:
            self.update_on(other, count)

    @rule(count=st.integers(1, 3), commits=st.booleans(), reads=st.booleans())
    def transaction(self, count, commits, reads):
        rows = dict(self.world.rows)
        with suppress(Abandon), self.world.db.transaction():
            for _ in range(count):
                self.world.random_write()
                done["operations"] += 1
            if reads:
                assert as_dict(self.world.model.regions()) == self.world.expected()
            if not commits:
                self.world.rows = rows
                raise Abandon

    @rule(alpha=st.sampled_from([0.5, 0.75, 1]), ties=st.sampled_from(["decide", "defer", "accept"]))
    def configure(self, alpha, ties):
        self.world.reference.thresholds = rsdb.Thresholds(alpha, 1 - alpha, ties)
        self.world.model.configure(thresholds=self.world.reference.thresholds)

    @precondition(lambda self: self.steps % 4 == 3)
    @rule()
    def rebuild(self):
        self.world.db.refresh()
        assert self.world.model.rebuild().flips.fetchall() == []

    def update_on(self, connection, count):
        keys, x = self.world.some_keys(count), self.world.random.choice([0.1, 0.3, 0.9])
        connection.execute("UPDATE t SET x = ? WHERE id IN ?", [x, [0, *keys]])
        self.world.rows |= {key: self.world.rows[key] | {"x": x} for key in keys}

    @invariant()
    def equals_brute_force(self):
        """It reads through rsdb alone, because a second connection would itself force a scan."""
        done["operations"] += self.steps > 0
        self.steps += 1
        if LONG_RUN and self.steps % 5:  # Then writes also follow one another with no read between them.
            return
        world, rows = self.world, list(self.world.rows.values())
        regions, expected = world.db.execute("FROM t_regions"), world.expected()
        assert {(key, cls): (region, support, size) for key, cls, region, _, support, size in regions} == expected
        if objects := world.reference.objects(rows):
            x = world.random.choice(objects)
            assert world.model.neighbors(x["id"]) == sorted(y["id"] for y in objects if world.reference.related(x, y))

    def teardown(self):
        if hasattr(self, "world"):
            self.world.db.refresh()
            self.world.check()
            assert self.world.model.verify()
            self.world.db.close()
            shutil.rmtree(self.folder)


def test_any_sequence_of_writes(path):
    shared = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
    if not LONG_RUN:
        run_state_machine_as_test(
            Table, settings=settings(max_examples=12, stateful_step_count=15, derandomize=True, **shared)
        )
    done.clear()
    while done["operations"] < LONG_RUN / 2:  # Each of the two backends takes half.
        run_state_machine_as_test(Table, settings=settings(max_examples=20, stateful_step_count=100, **shared))
        print(f"{done['operations']:,} operations equalled brute force.", flush=True)
