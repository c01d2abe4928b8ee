"""The hash by which a changed row is noticed."""

from collections.abc import Mapping

from rsdb.db.sql_text import Sql, joined, name


def row_hash(watched: Mapping[str, str]) -> Sql:
    """63 bits that change with a row's watched values or their types. Their sum is the checksum."""
    columns = (f"encode({name(c)})" if kind == "VARCHAR" else name(c) for c, kind in watched.items())
    kinds = f"typeof(row({joined(map(name, watched))}))"
    return Sql(f"(hash(hash({kinds}, {joined(columns)})) >> 1)::BIGINT")
