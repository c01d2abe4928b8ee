"""What takes a real process: pipes, locks, Ctrl-C, a terminal, and what a small command imports."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time

import duckdb
import pytest
from commands import ENVIRONMENT, loan_lines, run, spawn, table

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals"),
    pytest.mark.usefixtures("loans_folder"),
]


def heed_ctrl_c():
    """A shell's background job, as this test run may be, passes on that it ignores the signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def start():
    """Like `spawn`, and nothing outlives the test."""
    started = []

    def start(line, **streams):
        started.append(spawn(line, preexec_fn=heed_ctrl_c, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def count():
    return table("sql db 'SELECT count(*) FROM loans' --timeout 60")[0][0]


def test_a_stream_answers_and_lets_readers_in_while_its_pipe_is_open_and_ends_on_ctrl_c(start):
    stream = start("stream db loans --format jsonl --wait 0.05")
    for text, key in ((loan_lines(901), 901), (loan_lines(902).partition("\n")[2], 902)):
        stream.stdin.write(text)
        stream.stdin.flush()
        assert [json.loads(stream.stdout.readline())["id"] for _ in range(2)] == [key, key]
        assert count() == key - 700
    stream.send_signal(signal.SIGINT)
    assert stream.wait(60) == 130
    assert stream.stderr.read() == "Interrupted. 2 rows went in.\n"


def test_ctrl_c_as_a_streams_timer_starts_is_no_traceback(monkeypatch):
    timers = []

    def begin(timer):
        timers.append(timer)
        if len(timers) == 2:  # The one after the first batch.
            signal.raise_signal(signal.SIGINT)
        threading.Thread.start(timer)

    monkeypatch.setattr(threading.Timer, "start", begin)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert "1 row went in" in run("stream db loans", loan_lines(901), status=130).err
    finally:
        signal.signal(signal.SIGINT, previous)


def test_ctrl_c_in_a_busy_stream_counts_and_prints_exactly_what_was_committed(start):
    with open("many.csv", "w") as file:
        file.write(loan_lines(*range(1000, 9000)))
    stream = start("stream db loans many.csv --format jsonl --batch-size 5")
    stream.stdout.readline()
    stream.send_signal(signal.SIGINT)
    lines, rows = 1 + len(stream.stdout.readlines()), count() - 200
    assert (stream.wait(60), lines) == (130, 2 * rows)
    assert stream.stderr.read() == f"Interrupted. {rows:,} rows went in.\n"
    assert rows < 8000


def test_ctrl_c_stops_a_long_statement_and_rolls_back(start):
    begun = "COPY (SELECT 1) TO 'begun.csv'"
    endless = "SELECT sum(a.range * b.range % 7) FROM range(1000000) a, range(1000000) b"
    command = start(f'sql db "BEGIN; DELETE FROM loans; {begun}; CREATE TABLE t AS {endless}; COMMIT"')
    while not os.path.exists("begun.csv") and command.poll() is None:
        time.sleep(0.05)
    time.sleep(0.3)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 130
    assert command.stderr.read().startswith("Interrupted.")
    assert count() == 200


def test_one_command_feeds_another_on_the_same_database(start):
    more_than_a_pipe_holds = "SELECT range AS id FROM range(101, 40000)"
    first = start(f"sql db '{more_than_a_pipe_holds}' --format csv")
    second = start("delete db loans -", stdin=first.stdout)
    assert (second.wait(60), first.wait(60), count()) == (0, 0, 100)


def test_a_closed_pipe_is_no_error(start):
    command = start("sql db 'FROM range(1000000)'")
    command.stdout.readline()
    command.stdout.close()
    assert (command.wait(60), command.stderr.read()) == (0, "")


def test_a_reader_shares_the_file_and_a_writer_waits_only_as_long_as_told(start):
    with duckdb.connect("db", read_only=True):
        reader, writer = start("summary db loans"), start("delete db loans 1 --timeout 0.1")
        assert (reader.wait(60), writer.wait(60)) == (0, 1)
    assert "0.1 s" in writer.stderr.read()


@pytest.mark.parametrize(
    ("line", "needless"), [("summary db loans", {"numpy", "pyarrow"}), ("insert db loans new.csv", {"pyarrow.compute"})]
)
def test_a_small_command_imports_nothing_heavy(line, needless):
    with open("new.csv", "w") as file:
        file.write(loan_lines(*range(901, 911)))
    command = [sys.executable, "-X", "importtime", "-m", "rsdb", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=True).stderr
    imported = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "duckdb" in imported
    assert not imported & {"alembic", "asyncio", "matplotlib", "numba", "pandas", "rich", "sqlalchemy", *needless}
    run("verify db")


NESTED = """
import sys
from rsdb import progress
with progress.progress("Outer"), progress.progress("Inner \\x1b[5m", total=2):
    sys.stdin.readline()
print("Done", file=sys.stderr)
"""


def test_nested_progress_shares_one_line_and_wipes_it():
    ours, theirs = os.openpty()
    environment = ENVIRONMENT | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen([sys.executable, "-c", NESTED], stdin=subprocess.PIPE, stderr=theirs, env=environment) as job:
        os.close(theirs)
        screen = b""
        while screen.count(b"Outer: Inner") < 2:
            screen += os.read(ours, 4096)
        job.stdin.close()
        while b"Done" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    painted = screen.partition(b"Done")[0]
    assert b"\x1b[5m" not in painted
    assert painted.count(b"\n") == painted.count(b"\x1b[1A") <= 1  # It ends on the line where it began,
    assert re.search(rb"\x1b\[2K$", painted)  # which is empty,
    assert b"\x1b[?25h" in painted  # with the cursor back.
