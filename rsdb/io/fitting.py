"""Converts a chunk of rows to a table's names and types, or raises an error that says why it cannot."""

from collections.abc import Collection, Iterable

import pyarrow as pa

from rsdb.db import sql_text
from rsdb.db.tables import Column, Table
from rsdb.errors import Error, listed
from rsdb.io import columns
from rsdb.io.columns import MisfitAt
from rsdb.io.notation import Notation
from rsdb.io.options import flag
from rsdb.io.source import Chunk, Values, capitalized, shown
from rsdb.io.values import converter_for


def match_names(
    names: Iterable[str],
    table: Table,
    source: str,
    required: Collection[str] = (),
    wanted: Collection[str] | None = None,
) -> dict[str, Column]:
    """Return the table's column for each wanted name. An unknown or absent column is an error."""
    found = {name: table.find(name) or table.find(name.strip()) for name in names}
    matched = {name: c for name, c in found.items() if c and (wanted is None or c.name in wanted)}
    present = {column.name for column in matched.values()}
    if len(present) < len(matched):
        raise Error(f"Two columns of {source} differ only by spaces: {listed(matched)}. Rename one.")
    unknown = [shown(name)[1:-1] for name, column in found.items() if column is None]
    absent = [name for name in required if name not in present]
    if absent or unknown:
        faults = [f"Unknown: {listed(unknown)}."] * bool(unknown) + [f"Absent: {listed(absent)}."] * bool(absent)
        remedy = "Rename, add or remove columns."
        if len(unknown) == len(found):
            remedy += f" If a file's first row holds values, give {flag('header', False)}."
        elif not unknown and all(table.column(name).default for name in absent):
            remedy = "Add the key, or use insert, which numbers the rows."
        raise Error(
            f'The columns of {source} do not match table "{table.name}". {" ".join(faults)}\n'
            f"The table has {listed((column.name for column in table.columns), 40)}. {remedy}"
        )
    return matched


def fit_chunk(
    chunk: Chunk, matched: dict[str, Column], table: Table | None, notation: Notation, *, loose: bool = False
) -> pa.Table:
    """Convert a chunk. `table` is None for a new table. If `loose`, a numeric column takes any number."""
    arrays = []
    for name, column in matched.items():
        try:
            arrays.append(_fit(chunk.columns[name], column, notation, loose))
        except MisfitAt as error:
            kind = "ENUM" if column.type.startswith("ENUM") else column.type
            raise Error(
                f"{capitalized(chunk.locate(error.row))} has {shown(error.value)} for the "
                f'{kind} column "{column.name}", and that {error.misfit.reason}.\n'
                + _remedy(error, column, table, notation, loose)
            ) from None
    return pa.Table.from_arrays(arrays, [column.name for column in matched.values()])


def _fit(values: Values, column: Column, notation: Notation, loose: bool) -> pa.Array:
    try:
        return columns.fit(values, column.type, notation)
    except MisfitAt:
        converter = converter_for(column.type)
        if not (loose and converter and converter.is_number):
            raise
        return columns.fit(values, "DOUBLE", notation)


def _remedy(error: MisfitAt, column: Column, table: Table | None, notation: Notation, loose: bool) -> str:
    misfit = error.misfit
    remedy = misfit.remedy or "Correct the value."
    if not misfit.remedy and misfit.wider == "VARCHAR" and notation.untyped:
        remedy += f" If it means missing, give {notation.also_missing(shown(error.value)[1:-1])}."
    if table is None:
        return f"{remedy} To keep the column as text, give {flag('text', [column.name])}."
    if loose or not misfit.wider:
        return remedy
    if column.in_primary_key:
        return f"{remedy} A primary key cannot change its type: {misfit.wider} would take a new table."
    names = (table.name,) if table.schema == "main" else (table.schema, table.name)
    statement = t"ALTER TABLE {sql_text.name(*names)} ALTER {column.name:name} TYPE {sql_text.Sql(misfit.wider)}"
    if (column.type, misfit.wider) == ("FLOAT", "DOUBLE"):  # A plain cast turns 0.1 into 0.10000000149.
        statement += t" USING {column.name:name}::VARCHAR::DOUBLE"
    return f"{remedy} Or widen the column first: {sql_text.render(statement)}"


def concatenated(parts: list[pa.Table]) -> pa.Table:
    """Join converted chunks into one table. They may lack each other's columns, or hold a type in different forms."""
    if len(parts) == 1:
        return parts[0]
    forms: dict[str, set[pa.DataType]] = {}
    for part in parts:
        for field in part.schema:
            forms.setdefault(field.name, set()).add(field.type)
    common = {name: _common(types) for name, types in forms.items()}
    parts = [part.cast(pa.schema((name, common[name]) for name in part.column_names)) for part in parts]
    return pa.concat_tables(parts, promote_options="default")


def _common(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()} or types
    if len(types) == 1:
        return next(iter(types))
    if pa.float64() in types:
        return pa.float64()
    return pa.int64() if all(map(pa.types.is_integer, types)) and pa.uint64() not in types else pa.large_string()
