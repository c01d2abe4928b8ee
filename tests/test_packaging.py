"""A wheel holds only what pyproject.toml lists, and a checkout would never show that something is absent."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def folder_of(package):
    mapped = max((name for name in SETUP["package-dir"] if f"{package}.".startswith(f"{name}.")), key=len)
    return ROOT.joinpath(SETUP["package-dir"][mapped], *package.removeprefix(mapped).split("."))


def source_files():
    found = (path for folder in SETUP["package-dir"].values() for path in (ROOT / folder).rglob("*"))
    return {path for path in found if path.is_file() and "__pycache__" not in path.parts and path.name[0] != "."}


def test_every_package_is_listed():
    with_code = {path.parent for path in source_files() if path.suffix == ".py"}
    assert with_code | {ROOT / "sql"} == set(map(folder_of, SETUP["packages"]))


def test_every_other_file_is_package_data():
    patterns = SETUP["package-data"].items()
    listed = {path for package, globs in patterns for glob in globs for path in folder_of(package).glob(glob)}
    assert {path for path in source_files() if path.suffix != ".py"} <= listed
