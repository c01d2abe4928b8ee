"""A reduct that format 0001 tracks stays tracked.

`formats/0001-tracked.duckdb.gz` was written by version 0.1.0. Its table has all 12 combinations of a and b (0 or 1)
and c (0 to 2), and the class is `a AND b`. The model `equal` tracks by dependency, and `near` by entropy.
"""

import gzip

import pytest
from store_format import FOLDER

import rsdb


@pytest.mark.parametrize("name", ["equal", "near"])
def test_it_is_repaired_after_the_upgrade(tmp_path, name):
    path = tmp_path / "tracked.duckdb"
    path.write_bytes(gzip.decompress((FOLDER / "0001-tracked.duckdb.gz").read_bytes()))
    with rsdb.connect(path) as db:
        query = f"SELECT attribute FROM {name}_reduct ORDER BY attribute"
        assert db.execute(query) == [("a",), ("b",)]
        db.execute("UPDATE t SET class = true WHERE id = 0")
        assert (db.execute(query), db.model(name).verify()) == ([("a",), ("b",), ("c",)], True)
