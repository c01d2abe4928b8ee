"""Reading the old and new image of changed rows, from which `delta` makes the signed delta.

The result has a row for each key: `id`, then `new_hash`, `new_class`, `position` and the coordinates
from the user's table, then `old_hash`, `old_granule` and `old_class` from the stored object. An image
that is absent is all NULL.
"""

from string.templatelib import Template

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.sql_text import Sql, render
from rsdb.db.tables import Table
from rsdb.errors import UnfitError
from rsdb.settings import types, values
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState
from rsdb.state.objects import has_key

type Keys = pa.Array | pa.ChunkedArray

EVERY = t"true"
_FEW_ROWS = 2_000


def every_row(state: ModelState, table: Table) -> pa.Table:
    """Return the images of all rows and all objects, changed or not."""
    check_keys(state, table, EVERY)
    if state.totals.rows == 0:
        return state.session.arrow(t"SELECT {inserted_sql(state.definition)} FROM {state.source}")
    return changed(state, EVERY, EVERY, all_rows=True)


def by_keys(state: ModelState, keys: Keys, all_rows: bool = False) -> pa.Table:
    """Return the images of the changed rows among those with the keys."""
    filters = in_source(state, keys), has_key(state, keys)
    return changed(state, *filters, all_rows=all_rows, are_few=len(keys) <= _FEW_ROWS)


def as_new(state: ModelState, keys: Keys) -> pa.Table:
    """Return the images of the rows with the keys, as if all were new."""
    columns = inserted_sql(state.definition)
    return state.session.small_arrow(t"SELECT {columns} FROM {state.source} WHERE {in_source(state, keys)}")


def of_deleted(state: ModelState, keys: Keys) -> pa.Table:
    """Like `by_keys`, for rows that have just been deleted. Their result has no coordinates, which saves planning."""
    if state.definition.window:  # Other rows may come back into it, and their images join these.
        return by_keys(state, keys)
    parts = {"objects": state.table("objects"), "objects_filter": has_key(state, keys)}
    return state.session.small_arrow("images/deleted_rows", travel_type=travel_type(state.definition), **parts)


def changed(
    state: ModelState, source: Template, objects: Template, all_rows: bool = False, are_few: bool = False
) -> pa.Table:
    """Return the images of the changed rows that meet a condition on the user's table, or one on the objects."""
    definition = state.definition
    return (state.session.small_arrow if are_few else state.session.arrow)(
        "images/changed_rows",
        new_images=_new_images(definition, definition.key_sql),
        travel_type=travel_type(definition),
        source=state.source,
        source_filter=source,
        objects=state.table("objects"),
        objects_filter=objects,
        all_rows=all_rows,
    )


def inserted_sql(definition: Definition) -> Template:
    """Return the select list that gives the images of new rows, also after `RETURNING`."""
    images = _new_images(definition, key_sql(definition))
    return t"{images}, NULL::BIGINT AS old_hash, NULL::BIGINT AS old_granule, NULL::SMALLINT AS old_class"


def key_sql(definition: Definition) -> Sql:
    """Return the key of the user's table in the type in which it goes through Arrow."""
    return render(t"{definition.key_sql}::{travel_type(definition)}")


def travel_type(definition: Definition) -> Sql:
    """Return the type in which keys go through Arrow."""
    return definition.key_type if types.survives_arrow(definition.key.type) else Sql("VARCHAR")


def in_source(state: ModelState, keys: Keys) -> Template:
    """Return the condition that a row of the user's table has one of the keys."""
    return has_key(state, keys, state.definition.key_sql)


def checksum_shift(images: pa.Table) -> int:
    """Return what the changed rows add to the checksum."""
    return exact_sum(arrow.to_numpy(images["new_hash"])) - exact_sum(arrow.to_numpy(images["old_hash"]))


def exact_sum(hashes: np.ndarray) -> int:
    """Return the exact sum of row hashes. A negative entry marks an absent row, and is skipped."""
    hashes = np.maximum(hashes, 0)
    return (int((hashes >> 32).sum()) << 32) + int((hashes & 0xFFFFFFFF).sum())


def check_keys(state: ModelState, table: Table, among: Keys | Template) -> None:
    """Refuse a NULL or repeated key among some keys, or among the rows that meet a condition."""
    definition, key = state.definition, state.definition.key_sql
    if table.primary_key == definition.key.name:
        return
    if not isinstance(among, Template):
        among = t"{in_source(state, among)} OR {key} IS NULL" if among.null_count else in_source(state, among)
    for text, rows in state.session.rows("images/bad_key", source=state.source, key=key, filter=among):
        start, model = f'Table "{definition.table}" has', f'model "{definition.name}"'
        if text is None:
            raise UnfitError(
                f"{start} a row whose {definition.key.name} is NULL, so {model} cannot identify it.\n"
                "Give it a key, or create the model with another key."
            )
        raise UnfitError(
            f"{start} {'two' if rows == 2 else rows} rows with {definition.key.name} {text}, so {model} cannot "
            "tell them apart.\nKeep one of them, or create the model with another key."
        )


def _new_images(definition: Definition, key: Sql) -> Template:
    position = t"{definition.position_sql}"
    if definition.order and not types.survives_arrow(definition.order.type):
        position = t"{position}::VARCHAR"
    return t"""{key} AS id, {definition.row_hash_sql} AS new_hash, {values.text(definition.decision)} AS new_class,
        {position} AS position, {definition.space.columns_sql}"""
