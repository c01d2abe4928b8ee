from pathlib import Path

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
