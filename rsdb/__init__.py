"""Rough sets that stay current inside DuckDB."""

from rsdb.errors import Error, VerificationError
from rsdb.resources import ROOT

if str(ROOT) not in __path__:  # Run from a checkout, where rsdb.cli lies beside the package.
    __path__.append(str(ROOT))

__all__ = ["Error", "VerificationError"]
