"""A database among asyncio tasks, threads and forked processes, and after Ctrl-C."""

import asyncio
import itertools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from jobs import check, keys, other_client, python, row

import rsdb
from rsdb.errors import ConflictError
from rsdb.maintenance import counting

FIRST = list(range(9))
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")


def members(summary):
    return sum(found[1] for found in summary.fetchall())


@pytest.mark.parametrize(("is_lent", "begin"), [(False, "with"), (False, "BEGIN"), (True, "with")])
def test_a_task_cannot_join_another_tasks_transaction(file, is_lent, begin):
    with duckdb.connect(file) as connection, rsdb.connect(connection if is_lent else file) as db:
        model = db.model("t")

        async def failing(other):
            if begin == "BEGIN":
                db.execute("BEGIN; INSERT INTO t VALUES (20, 0.5, 'a')")
                await asyncio.create_task(other())
                db.execute("ROLLBACK")
                return
            with pytest.raises(KeyError), db.transaction():
                model.insert([row(20)])
                await asyncio.create_task(other())
                raise KeyError

        async def other():
            for write in (
                lambda: model.insert([row(30)]),
                db.transaction().__enter__,
                lambda: db.execute("TRUNCATE t"),
            ):
                with pytest.raises(ConflictError, match="asyncio task"):
                    write()
            if not is_lent:
                assert members(model.summary()) == 9
                with pytest.raises(rsdb.Error, match="No transaction"):
                    db.execute("COMMIT")

        asyncio.run(failing(other))
        model.insert([row(30)])
        assert keys(connection) == [*FIRST, 30]


def test_a_threads_transaction_covers_the_tasks_that_it_runs(job):
    async def write():
        job.model("t").insert([row(20)])

    with pytest.raises(KeyError), job.transaction():
        asyncio.run(write())
        raise KeyError
    assert keys(other_client(job)) == FIRST


def test_a_transaction_that_a_finished_task_left_open_swallows_no_write(job):
    async def careless():
        job.execute("BEGIN; DELETE FROM t")

    asyncio.run(careless())
    with pytest.raises(rsdb.Error, match="ended with its transaction open"):
        job.execute("DELETE FROM t WHERE id = 1")
    job.model("t").insert([row(20)])
    assert keys(other_client(job)) == [*FIRST, 20]


@posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("holder", [rsdb.connect, duckdb.connect])
def test_a_forked_child_is_refused(file, holder):
    context = multiprocessing.get_context("fork")
    messages = context.SimpleQueue()
    with holder(file) as held:

        def child():
            attempts = [lambda: rsdb.connect(file), lambda: rsdb.connect(duckdb.connect(file))]
            for attempt in attempts + ([held.models] if holder is rsdb.connect else []):
                try:
                    messages.put(repr(attempt()))
                except rsdb.Error as error:
                    messages.put(str(error))
            messages.put(None)

        (process := context.Process(target=child)).start()
        assert {"was forked" in message for message in iter(messages.get, None)} == {True}
        process.join()


@posix
def test_a_fork_before_the_import_is_refused_too(file):
    code = """
import duckdb, os, sys
held = duckdb.connect(sys.argv[1])
if os.fork() == 0:
    import rsdb
    try:
        rsdb.connect(sys.argv[1])
    except rsdb.Error as error:
        print(error)
    os._exit(0)
os.wait()
"""
    with python(code, file) as parent:
        assert "was forked" in parent.stdout.read()


def test_a_relation_fetched_in_another_thread_sees_no_open_transaction(job):
    model = job.model("t")
    held = [model.regions("a"), job.sql("FROM t"), job.sql("FROM t_regions WHERE class = 'a'")]
    with ThreadPoolExecutor(1) as pool, job.transaction():
        model.delete([1, 2])
        inside = model.regions("a")
        assert [len(pool.submit(relation.fetchall).result()) for relation in (*held, inside)] == [9, 9, 9, 7]
        model.delete([3])
    assert [len(relation.fetchall()) for relation in (*held, inside)] == [6, 6, 6, 7]


def test_a_thread_that_fetches_disturbs_no_write(job):
    model, done = job.model("t"), threading.Event()
    regions = model.regions()

    def dashboard():
        sizes = set()
        while not done.is_set():
            sizes.add(len(regions.fetchall()) % 4)
        return sizes

    with ThreadPoolExecutor(1) as pool:
        sizes = pool.submit(dashboard)
        try:
            for key in range(20, 100, 2):
                model.insert([row(key), row(key + 1)])
        finally:
            done.set()
        assert sizes.result() == {18 % 4}
    check(other_client(job))


def test_the_relations_of_one_thread_can_be_joined(job):
    model = job.model("t")
    job.execute("CREATE TEMP TABLE chosen AS SELECT 1::HUGEINT AS id")
    joined = model.regions("a").join(job.sql("FROM chosen"), "id").join(model.decide([row(1)]), "id")
    assert len(joined.fetchall()) == 1


@pytest.mark.parametrize("call", [lambda m: m.decide([{"x": 0.3}]), lambda m: m.update([{"id": 1, "x": 0.125}])])
def test_ctrl_c_at_any_moment_leaves_no_transaction_open(job, call):
    """Python handles a signal as a function starts or a built-in returns, so one is raised at each such moment."""
    model, client = job.model("t"), other_client(job)
    call(model)
    for moment in itertools.count(0, 3):
        countdown = itertools.count(moment, -1)

        def interrupt(frame, event, _, countdown=countdown):
            in_db = "/db/" in frame.f_code.co_filename or frame.f_code.co_filename.endswith("contextlib.py")
            is_transactional = in_db and not frame.f_code.co_filename.endswith(("sql_text.py", "arrow.py"))
            if event in ("call", "c_return") and is_transactional and next(countdown) == 0:
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            call(model)
            sys.setprofile(None)
            break
        except KeyboardInterrupt as error:
            held = error  # noqa: F841  # As a debugger or a notebook holds it, with all its frames.
            client.execute("UPDATE t SET id = ? WHERE id >= 8", [moment + 8])
            assert job.execute("SELECT max(id) FROM t_regions") == [(moment + 8,)]
        finally:
            sys.setprofile(None)
    assert moment > 100
    check(client)


def test_a_lack_of_memory_is_an_error_that_changes_nothing(job, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(rsdb.Error, match="not enough memory"):
        patched.setattr(counting, "count", lambda *_: bytearray(2**62))
        job.model("t").insert([row(20)])
    job.execute("SET memory_limit = '20MB'; SET temp_directory = ''")
    with pytest.raises(rsdb.Error, match="not enough memory"):
        job.execute("INSERT INTO t SELECT 20, len(list(range)), 'a' FROM range(50_000_000)")
    job.execute("RESET memory_limit")
    assert keys(other_client(job)) == FIRST
    check(other_client(job))
