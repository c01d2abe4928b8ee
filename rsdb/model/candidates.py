"""Rows that a model is asked about, as points. Nothing of them is stored."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa

from rsdb import io as reader
from rsdb.db import arrow
from rsdb.db.sql_text import Sql, joined, name
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.maintenance import encoding
from rsdb.relations import Attribute
from rsdb.state import granules
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState
from rsdb.triggers import api_writes


class Candidates(NamedTuple):
    keys: pa.ChunkedArray
    key_type: str
    distinct: Granules
    rows: np.ndarray  # The row of each key's point among the distinct ones.


def read(state: ModelState, table: Table, rows: Any, options: reader.ReadOptions) -> Candidates:
    """A number may be one that its column could not hold, such as 2.5 for an integer, unless it is a code."""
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
        f"{name(c.name)}::{'DOUBLE' if c.name in loose else c.type} AS {name(c.name)}" for c in definition.columns
    )

    def select(columns: Sql, some: pa.Table) -> pa.Table:
        return session.arrow("decisions/read_rows", columns=columns, typed=typed, rows=some)

    def refuse(row: int, attribute: Attribute) -> NoReturn:
        shown = select(joined(f"{name(column)}::VARCHAR" for column in attribute.columns), given.slice(row, 1))
        raise encoding.flawed(
            attribute, [column[0].as_py() for column in shown.columns], f"row {row + 1:,} of the given rows"
        )

    points = encoding.points(state, select(definition.space.columns_sql, given), refuse, learn=False)
    keys = given[key.name] if has_key else pa.chunked_array([arrow.from_numpy(np.arange(1, len(given) + 1))])
    return Candidates(keys, key.type if has_key else "BIGINT", *granules.of_points(points))


def find(state: ModelState, table: Table, key: Any) -> tuple[Granules, bool]:
    """The point of the object with that key, and whether the object is labelled."""
    definition = state.definition
    try:
        keys = api_writes.key_table(state, table, [key])
    except Error:  # Its advice is for a write.
        raise Error(
            f'{key!r} is no key of model "{definition.name}", whose {definition.key.name} is {definition.key.type}.\n'
            "Give an object's key, or one row; a file of one row goes as a Path (--row)."
        ) from None
    parts = {"objects": state.table("objects"), "keys": keys, "key_type": definition.key_type}
    for granule, is_labelled in state.session.rows("decisions/find_object", **parts):
        return granules.read_by_id(state, np.array([granule])), is_labelled
    where = " in its window" if definition.window else ""
    raise Error(f'Model "{definition.name}" has no object with {definition.key.name} {key}{where}. Check the key.')


def _compared_by_digits(state: ModelState) -> list[str]:
    space = state.definition.space
    limbs = np.bincount(space.owner)
    return [a.name for a, count in zip(space.attributes, limbs, strict=True) if a.nominal or a.ranks or count > 1]
