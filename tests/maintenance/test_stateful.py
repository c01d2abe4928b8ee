"""Hypothesis drives writes, rollbacks and settings in any order; brute force judges every step."""

from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from worlds import RELATIONS, WINDOWS, World

import rsdb

counts = st.integers(1, 12)


class Abandon(Exception):
    pass


class Table(RuleBasedStateMachine):
    @initialize(
        relation=st.sampled_from(list(RELATIONS)),
        window=st.sampled_from(list(WINDOWS)),
        seed=st.integers(0, 999),
        size=st.integers(8, 25),
        boolean=st.booleans(),
        most=st.sampled_from([0, 100, 10**6]),
    )
    def create(self, relation, window, seed, size, boolean, most):
        self.world = World(relation, window, seed, size, boolean=boolean, max_stored_pairs=most)

    @rule(count=counts, by_sql=st.booleans())
    def insert(self, count, by_sql):
        self.world.insert(self.world.new_rows(count), by_sql)

    @rule(count=st.integers(1, 60), by_sql=st.booleans())
    def delete(self, count, by_sql):
        self.world.delete([0, *self.world.some_keys(count)], by_sql)

    @rule(count=counts)
    def update(self, count):
        self.world.upsert([self.world.new_row(key) for key in self.world.some_keys(count)])

    @rule(count=counts)
    def update_behind_its_back(self, count):
        keys = self.world.some_keys(count)
        self.world.db._session.connection.execute("UPDATE t SET x = 0.3 WHERE id IN ?", [[0, *keys]])
        self.world.rows |= {key: self.world.rows[key] | {"x": 0.3} for key in keys}
        self.world.db.refresh()

    @rule(count=st.integers(1, 3))
    def roll_back(self, count):
        rows = dict(self.world.rows)
        with suppress(Abandon), self.world.db.transaction():
            for _ in range(count):
                self.world.random_write()
            raise Abandon
        self.world.rows = rows

    @rule(alpha=st.sampled_from([0.5, 0.75, 1]), ties=st.sampled_from(["decide", "defer", "accept"]))
    def configure(self, alpha, ties):
        self.world.reference.thresholds = rsdb.Thresholds(alpha, 1 - alpha, ties)
        self.world.model.configure(thresholds=self.world.reference.thresholds)

    @rule()
    def rebuild(self):
        assert self.world.model.rebuild().flips.fetchall() == []

    @invariant()
    def equals_brute_force(self):
        self.world.check()

    def teardown(self):
        if hasattr(self, "world"):
            assert self.world.model.verify()
            self.world.db.close()


def test_any_sequence_of_writes(path):
    quick = settings(
        max_examples=10,
        stateful_step_count=12,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Table, settings=quick)
