"""Reads the rows that a model is asked about, and turns them into points. Nothing is stored."""

import os
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from rsdb import io as reader
from rsdb.db import arrow
from rsdb.db.session import FEW_ROWS
from rsdb.db.sql_text import Sql, joined
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.maintenance import encoding
from rsdb.relations import Attribute
from rsdb.state import granules, queries
from rsdb.state.granules import Granules
from rsdb.state.keys import read_keys
from rsdb.state.model_state import ModelState
lazy from rsdb.decisions.answers import Candidates


def read(state: ModelState, table: Table, rows: Any, options: reader.ReadOptions) -> Candidates:
    """Read and check the rows. A number need not fit its column (2.5 in an integer one), unless it is a code."""
    definition, session = state.definition, state.session
    key, required = definition.key, [column.name for column in definition.columns]
    wanted, texts = [key.name, *required], {column.name: () for column in definition.columns if column.nominal}
    given = reader.conform(
        session, rows, table, required=required, wanted=wanted, options=options, check_spelling=texts
    )
    has_key = key.name in given.column_names
    loose = {f.name for f in given.schema if pa.types.is_float64(f.type) and table.column(f.name).type != "DOUBLE"}
    if codes := sorted(loose & {key.name, *_compared_by_digits(state)}):
        reader.conform(session, given.select(codes), table, required=codes)  # Raises, and names the value.
    loose -= set(codes)
    typed = joined(
        t"{c.name:name}::{Sql('DOUBLE' if c.name in loose else c.type)} AS {c.name:name}" for c in definition.columns
    )

    def select(columns: Sql, some: pa.Table) -> pa.Table:
        return session.small_arrow(t"SELECT {columns} FROM (SELECT {typed} FROM {some})", len(some) <= FEW_ROWS)

    def refuse(row: int, attribute: Attribute) -> NoReturn:
        shown = select(joined(t"{column:name}::VARCHAR" for column in attribute.columns), given.slice(row, 1))
        raise encoding.flawed(
            attribute, [column[0].as_py() for column in shown.columns], f"row {row + 1:,} of the given rows"
        )

    points = encoding.points(state, select(definition.space.columns_sql, given), refuse, learn=False)
    keys = given[key.name] if has_key else pa.chunked_array([arrow.from_numpy(np.arange(1, len(given) + 1))])
    return Candidates(keys, Sql(key.type if has_key else "BIGINT"), *granules.of_points(points))


def one(state: ModelState, table: Table, key_or_row: Any, options: reader.ReadOptions) -> tuple[Granules, bool]:
    """Return the point of one row or of the object with a key, and whether that is a labelled object."""
    is_collection = hasattr(key_or_row, "__len__") and not isinstance(key_or_row, str | bytes)
    if not (is_collection or isinstance(key_or_row, os.PathLike)):
        return _find(state, table, key_or_row)
    given = read(state, table, key_or_row, options)
    if len(given.rows) != 1:
        raise Error(f"explain takes one row, and was given {len(given.rows):,}. For many, use decide.")
    return given.distinct, False


def _find(state: ModelState, table: Table, key: Any) -> tuple[Granules, bool]:
    definition = state.definition
    try:
        read_keys(state, table, [key])
    except Error:  # Its advice is for a write.
        raise Error(
            f'{key!r} is no key of model "{definition.name}", whose {definition.key.name} is {definition.key.type}.\n'
            "Give an object's key, or one row; a file of one row goes as a Path (--row)."
        ) from None
    granule, is_labelled = queries.find_object(state, table, key)
    return granules.read_by_id(state, np.array([granule])), is_labelled


def _compared_by_digits(state: ModelState) -> list[str]:
    space = state.definition.space
    limbs = np.bincount(space.owner)
    return [a.name for a, count in zip(space.attributes, limbs, strict=True) if a.nominal or a.ranks or count > 1]
