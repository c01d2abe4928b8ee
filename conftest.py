"""The docstrings' examples run as tests. Their fixture must be here, in a folder above the package."""

import pytest

import rsdb


@pytest.fixture(autouse=True, scope="session")
def _rsdb_in_doctests(doctest_namespace):
    doctest_namespace["rsdb"] = rsdb
