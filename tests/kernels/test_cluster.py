"""Counting on a real Dask cluster, with worker processes on 127.0.0.1."""

import os
import signal
import socket
import time

import numpy as np
import pytest
from jobs import state_of
from worlds import World

import rsdb
from rsdb.kernels import cluster
from rsdb.kernels.dispatch import use_backend

distributed = pytest.importorskip("distributed")
LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}


def local_cluster(workers):
    # Without the last two, Dask would still serve its status pages, on every interface.
    return distributed.LocalCluster(
        n_workers=workers,
        **LOCAL,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    )


@pytest.fixture(scope="module")
def workers():
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def jobs(monkeypatch):
    """For each job that goes to a cluster: the pairs of blocks that are sent, and all pairs."""
    jobs, send = [], cluster.Cluster.over_pairs

    def spy(self, function, targets, sources, pairs):
        jobs.append((len(pairs), len(targets) * len(sources)))
        return send(self, function, targets, sources, pairs)

    monkeypatch.setattr(cluster.Cluster, "over_pairs", spy)
    return jobs


@pytest.fixture
def tasks(jobs):
    """The same, with every job sent to the cluster."""
    with use_backend("cluster"):
        yield jobs


def line(db, rows=1500):
    db.execute(f"CREATE TABLE t AS SELECT range AS id, id * 7 % {rows} AS x, id % 3 AS class FROM range({rows})")
    return db.create_model("t", decision="class", relation=rsdb.Neighborhood(0.02))


@pytest.mark.parametrize("relation", ["euclidean", "mismatches", "opposite"])
def test_builds_and_batches_equal_brute_force(workers, tasks, relation):
    world = World(relation, size=200, cluster=workers.scheduler_address, max_stored_pairs=12_000)
    world.check()
    for write in (lambda: world.insert(world.new_rows(40)), lambda: world.delete(list(range(50)))):
        sent = len(tasks)
        write()
        assert len(tasks) > sent > 0 or state_of(world.model).totals.stores_memberships
        world.check()
    world.db.close()


@pytest.mark.parametrize(("relation", "measure"), [("euclidean", "dependency"), ("opposite", "entropy")])
def test_reducts_equal_those_of_one_machine(workers, tasks, relation, measure):
    alone, spread = (World(relation, size=150, cluster=address) for address in (None, workers.scheduler_address))
    tasks.clear()
    assert spread.model.explain_reduct(measure).fetchall() == alone.model.explain_reduct(measure).fetchall()
    assert len(tasks) > 3
    spread.db.close()


def test_far_blocks_are_skipped(workers, tasks):
    with rsdb.connect(cluster=workers.scheduler_address) as db:
        line(db)
    [(sent, every)] = tasks
    assert sent < every / 4


def test_only_work_that_remains_after_pruning_is_sent(workers, jobs):
    def build(name, rows, width, relation):
        columns = {f"a{number}": np.random.default_rng(number).random(rows) for number in range(width)}
        db.load(name, columns | {"class": np.arange(rows) % 2})
        return db.create_model(name, "class", relation=relation)

    with rsdb.connect(cluster=workers.scheduler_address) as db:
        build("sparse", 120_000, 3, rsdb.Tolerance(0.01)).insert([{"a0": 0.5, "a1": 0.5, "a2": 0.5, "class": 1}])
        assert jobs == []
        build("unpruned", 40_000, 32, rsdb.Tolerance(0.1, 0.4))
        assert jobs == [(3, 4)]


def test_a_worker_that_is_killed_midway_changes_no_result(workers, tasks, monkeypatch):
    finish = cluster.Cluster._as_finished

    def killing(self, waiting):
        while not any(future.done() for future in waiting):
            time.sleep(0.001)
        os.kill(next(iter(workers.workers.values())).pid, signal.SIGKILL)
        assert not all(future.done() for future in waiting)
        yield from finish(self, waiting)

    with rsdb.connect() as alone:
        expected = line(alone, 2001).regions().fetchall()
    monkeypatch.setattr(cluster.Cluster, "_as_finished", killing)
    with rsdb.connect(cluster=workers.scheduler_address) as db:
        assert line(db, 2001).regions().fetchall() == expected
    assert len(tasks) == 1


def test_a_cluster_without_workers_is_an_error_that_changes_nothing(tasks, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_WITHOUT_WORKERS", 0.3)
    with local_cluster(0) as idle, rsdb.connect(cluster=idle.scheduler_address) as db:
        with pytest.raises(rsdb.Error, match="no workers"):
            line(db)
        assert db.models() == []


def test_an_unreachable_scheduler_is_an_error_that_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(rsdb.Error, match="No Dask scheduler answers"):
            rsdb.connect(tmp_path / "new.duckdb", cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert list(tmp_path.iterdir()) == []
