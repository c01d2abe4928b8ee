"""One reader behind every call that takes rows.

`formats` picks a reader, which gives the rows as a `Source`. `inference` finds a new table's types,
and `fitting` brings each chunk to a table's names and types, exactly or not at all.
"""

from rsdb.rows.conforming import conform, conform_by_columns
from rsdb.rows.loading import load, number_past_keys
from rsdb.rows.options import ReadOptions
from rsdb.rows.source import is_file
from rsdb.rows.streaming import batches

__all__ = ["ReadOptions", "batches", "conform", "conform_by_columns", "is_file", "load", "number_past_keys"]
