import shutil
from contextlib import chdir
from pathlib import Path

import duckdb
import jobs
import pytest
from commands import make_loans

import rsdb
from rsdb.kernels.dispatch import use_backend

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
def path(request):
    """Send every delta down one path: indexed SQL with NumPy, or the compiled kernel."""
    with use_backend("compiled" if request.param == "kernel" else "numpy"):
        yield request.param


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


@pytest.fixture(scope="session")
def _first_loans(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("loans")):
        make_loans()
    return folder


@pytest.fixture
def loans_folder(_first_loans, tmp_path, monkeypatch):
    """Work in a folder of its own, with the files of `make_loans`."""
    shutil.copytree(_first_loans, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
