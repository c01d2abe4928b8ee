"""Rough sets that stay current inside DuckDB."""

from rsdb.change import Change
from rsdb.database import Database, connect
from rsdb.errors import Error, VerificationError
from rsdb.model import Model
from rsdb.relations import Dominance, Equivalence, Neighborhood, Tolerance
from rsdb.resources import ROOT
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window
lazy from rsdb import datasets

if str(ROOT) not in __path__:  # Run from a checkout, where rsdb.cli lies beside the package.
    __path__.append(str(ROOT))

__all__ = [
    "Change",
    "Database",
    "Dominance",
    "Equivalence",
    "Error",
    "Model",
    "Neighborhood",
    "Thresholds",
    "Tolerance",
    "VerificationError",
    "Window",
    "connect",
    "datasets",
]
