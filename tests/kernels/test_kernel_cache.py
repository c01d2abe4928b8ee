"""Kernels in a new process: from Numba's cache alone, and where the cache is damaged or cannot be written."""

import pytest
from jobs import python

EVERY_KERNEL = """
import sys
import numpy as np
import rsdb
from rsdb.kernels.dispatch import use_backend

values = np.random.default_rng(0).random((64, 200))
with use_backend("compiled"), rsdb.connect() as db:
    db.load("t", {f"a{number}": column for number, column in enumerate(values)} | {"class": np.arange(200) % 2})
    relations = [rsdb.Neighborhood(), rsdb.Neighborhood(1.3, p=3), rsdb.Tolerance(0.6, 0.1), rsdb.Dominance(0.6)]
    for number, relation in enumerate(relations):
        model = db.create_model("t", "class", name=f"m{number}", relation=relation)
        print(model.verify(), model.tune().fetchall(), model.reduct(loss=0.5) if number % 2 == 0 else "")
print("numba.np.linalg" in sys.modules)
"""
ONE_KERNEL = """
import numpy as np
from rsdb.kernels import tree

print(tree._partition(np.array([3.0, 1.0, 2.0]), np.arange(3), 0, 3, 2.5, False), len(tree._partition.stats.cache_hits))
"""
NOWHERE_TO_WRITE = """
import tempfile

def refuse(*_, **__):
    raise PermissionError

tempfile.TemporaryFile = refuse  # By which Numba tries each folder.

import numpy as np
from rsdb.kernels import tree

print(tree.build(np.arange(200.0)[::-1, None]).points[0].max(), tree._sort.stats.cache_path)
"""


def output(script):
    with python(script) as process:
        lines = process.stdout.read().splitlines()
    assert process.returncode == 0
    return lines


def test_cached_kernels_run_without_numbas_compiler():
    *first, _ = output(EVERY_KERNEL)
    assert len(first) == 4
    assert output(EVERY_KERNEL) == [*first, "False"]


def test_kernels_run_where_no_cache_can_be_written():
    assert output(NOWHERE_TO_WRITE) == ["63.0 None"]


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[content.find(b"ELF") + 100] ^= 0xFF  # In machine code, where unpickling notices nothing.
    file.write_bytes(content)


def make_unwritable(file):
    """A folder in the file's place can be neither read nor replaced, even by root."""
    file.unlink()
    file.mkdir()


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda file: file.write_bytes(b"")),
        ("nbc", lambda file: file.write_bytes(b"")),
        ("nbc", flip_a_byte),
        ("nbi", make_unwritable),
        ("nbc", make_unwritable),
    ],
)
def test_a_damaged_cache_file_is_compiled_again(suffix, damage, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert output(ONE_KERNEL) == ["2 0"]
    [file] = tmp_path.rglob(f"*.{suffix}")
    damage(file)
    assert output(ONE_KERNEL) == ["2 0"]
    if damage is not make_unwritable:
        assert output(ONE_KERNEL) == ["2 1"]
