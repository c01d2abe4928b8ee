"""One reader behind every call that takes rows.

`formats` picks a reader, which gives the rows as a `Source`. `inference` finds a new table's types,
and `fitting` brings each chunk to a table's names and types, exactly or not at all.
"""

lazy from rsdb.io.conforming import conform, conform_by_columns
lazy from rsdb.io.loading import load, number_past_keys
lazy from rsdb.io.options import ReadingOptions, ReadOptions
lazy from rsdb.io.pipe import batches
lazy from rsdb.io.source import is_file

__all__ = [
    "ReadOptions",
    "ReadingOptions",
    "batches",
    "conform",
    "conform_by_columns",
    "is_file",
    "load",
    "number_past_keys",
]
