"""Batches from a file, and from a pipe that stays open."""

import os
import queue

import pytest
from reading import Scratch

import rsdb
from rsdb.io import batches

LINES = {"csv": ("id,x\n", "{},{}\n"), "jsonl": ("", '{{"id": {}, "x": {}}}\n')}


@pytest.fixture
def db(tmp_path):
    db = Scratch(tmp_path)
    db.create("id INTEGER, x INTEGER")
    return db


@pytest.fixture
def pipe(monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w", buffering=1) as feed:
        monkeypatch.setattr("sys.stdin", stdin)
        yield feed


def keys(batch):
    return batch.rows["id"].to_pylist()


@pytest.mark.parametrize("format", LINES)
@pytest.mark.parametrize("size", [2, 4000])
def test_batches_have_the_size_and_keep_the_order(db, format, size):
    header, line = LINES[format]
    path = db.file(header + "".join(line.format(n, 0) for n in range(2 * size + 1)).rstrip())
    found = [keys(batch) for batch in batches(path, db.table, size=size, wait=60)]
    assert found == [list(range(size)), list(range(size, 2 * size)), [2 * size]]


@pytest.mark.parametrize("format", LINES)
def test_an_open_pipe_yields_its_whole_lines_after_the_wait(db, pipe, format):
    header, line = LINES[format]
    stream = batches("-", db.table, size=100, wait=0.01)
    pipe.write(header + line.format(1, 0) + line.format(2, 0)[:2])
    assert keys(next(stream)) == [1]
    pipe.write(line.format(2, 0)[2:])
    assert keys(next(stream)) == [2]
    pipe.close()
    assert list(stream) == []


def test_a_full_batch_does_not_wait(db, pipe):
    pipe.write('{"id": 1}\n{"id": 2}\n')
    assert keys(next(batches("-", db.table, size=2, wait=3600))) == [1, 2]


@pytest.mark.parametrize(("format", "number"), [("csv", 4), ("jsonl", 3)])
@pytest.mark.parametrize("bad", ["1.7", "1,1"])
def test_a_bad_line_is_named_after_the_batches_before_it(db, format, number, bad):
    header, line = LINES[format]
    path = db.file(header + line.format(1, 0) + line.format(2, 0) + line.format(3, bad))
    stream = batches(path, db.table, size=2, wait=60)
    assert keys(next(stream)) == [1, 2]
    with pytest.raises(rsdb.Error, match=f"Line {number} of"):
        next(stream)


def test_an_interrupt_loses_no_row_that_has_arrived(db, pipe, monkeypatch):
    stream = batches("-", db.table, size=2, wait=60)
    pipe.write("id,x\n1,0\n2,0\n3,0\n")
    assert keys(next(stream)) == [1, 2]

    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(queue.Queue, "get", interrupt)
    assert keys(next(stream)) == [3]
    with pytest.raises(KeyboardInterrupt):
        next(stream)


def test_an_empty_stream_has_no_batches_and_an_absent_one_is_an_error(db):
    assert list(batches(db.file(""), db.table, size=5, wait=0)) == []
    with pytest.raises(rsdb.Error, match="Cannot read"):
        list(batches(db.folder / "absent", db.table, size=5, wait=0))
