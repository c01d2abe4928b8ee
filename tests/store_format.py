"""Write `formats/<format>.duckdb.gz`: a file as this version of rsdb stores it, for later versions to open.

Run `python tests/store_format.py` once for each new format, before its release.
"""

import gzip
import tempfile
from pathlib import Path

import duckdb
import jobs

import rsdb
from rsdb.state import migrate

FOLDER = Path(__file__).with_name("formats")


def write(path):
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{path}' (BLOCK_SIZE 16384)")
    with rsdb.connect(path) as db:
        jobs.start(db).upsert([jobs.row(4), jobs.row(9, cls=None)])
        db.create_model("t", "class", name="recent", relation=rsdb.Equivalence(bins=2), window=rsdb.Window(5))
        db.create_model("t", "class", name="ordered", relation=rsdb.Dominance(order={"class": ["a", "b"]}))
        db.create_model("t", "class", name="coded", relation=rsdb.Tolerance(), nominal=["x"], max_stored_pairs=0)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "stored.duckdb"))
        (FOLDER / f"{migrate.FORMAT}.duckdb.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
