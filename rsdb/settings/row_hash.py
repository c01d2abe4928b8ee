"""The hash by which a changed row is noticed. It must tell apart any two values that a model does.

DuckDB's `hash` does that only for plain numbers of up to 64 bits. It folds the halves of a wider number
together, equates '1 day' with '1 month' and NULL with [], and follows a collation. So every other
value is hashed by its text.
"""

from collections.abc import Mapping
from itertools import starmap
from string.templatelib import Template

from rsdb.db.sql_text import Sql, joined, name, render
from rsdb.relations import Attribute
from rsdb.settings import types, values


def row_hash(watched: Mapping[str, str]) -> Sql:
    """Return 63 bits that change with a row's watched values or their types. Their sum is the checksum."""
    kinds = t"typeof(row({joined(map(name, watched))}))"
    return render(t"(hash(hash({kinds}, {joined(starmap(_hashed, watched.items()))})) >> 1)::BIGINT")


def _hashed(column: str, kind: str) -> Template:
    """Text is hashed in blocks of eight bytes, whose last bytes hardly mix. So it goes in twice, once shifted."""
    if types.fits_64_bits(kind):
        return t"{column:name}"
    text = values.text(Attribute(column, kind))
    return t"encode({text}), encode('....' || {text})"
