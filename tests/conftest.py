import shutil
from pathlib import Path

import duckdb
import jobs
import pytest

import rsdb
from rsdb.kernels import search

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def db():
    with rsdb.connect(":memory:") as database:
        yield database


@pytest.fixture
def data():
    """The folder of public data sets, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent")
    return DATA


@pytest.fixture(params=["sql", "kernel"])
def path(request, monkeypatch):
    """Send every delta down one path: indexed SQL with NumPy, or the compiled kernel."""
    work = 0 if request.param == "kernel" else float("inf")
    monkeypatch.setattr(search, "WORK_TO_LOAD_KERNEL", work)
    monkeypatch.setattr(search, "WORK_TO_USE_KERNEL", work)
    monkeypatch.setattr(search, "FEWEST_FOR_KERNEL", 1)


@pytest.fixture(scope="session")
def _first_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job.duckdb"
    with duckdb.connect() as connection:  # Small blocks make it quick to copy.
        connection.execute(f"ATTACH '{path}' (BLOCK_SIZE 16384)")
    with rsdb.connect(path) as database:
        jobs.start(database)
    return path


@pytest.fixture
def file(_first_file, tmp_path):
    """A closed database file with the table and model `t` of `jobs`."""
    return Path(shutil.copy(_first_file, tmp_path))


@pytest.fixture
def job(file):
    """That file, open."""
    with rsdb.connect(file) as database:
        yield database
