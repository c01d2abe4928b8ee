"""Kernels in a new process: from Numba's cache alone, and where no cache can be written."""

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
NOWHERE_TO_WRITE = """
import tempfile

def refuse(*_, **__):
    raise PermissionError

tempfile.TemporaryFile = refuse  # By which Numba tries each folder.

import numpy as np
from rsdb.kernels import tree

print(tree.build(np.arange(200.0)[::-1, None]).points[0].max(), tree._arrange.stats.cache_path)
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
