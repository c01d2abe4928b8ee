"""Reading the images of a few changed rows. Two plain queries plan faster than the one join of `row_images`."""

import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.session import FEW_ROWS
from rsdb.maintenance import row_images
from rsdb.maintenance.row_images import Keys
from rsdb.state.model_state import ModelState
from rsdb.state.objects import has_key

_NO_COORDINATES = {"new_hash": pa.int64(), "new_class": pa.large_string(), "position": pa.null()}
_OLD = {"old_hash": pa.int64(), "old_granule": pa.int64(), "old_class": pa.int16()}


def by_keys(state: ModelState, keys: Keys, are_deleted: bool) -> pa.Table:
    """Return the images of the changed rows among those with the keys, which may be many after all."""
    session, definition = state.session, state.definition
    key_kind = arrow.TYPES.get(definition.key.type)
    if len(keys) > FEW_ROWS or definition.window or key_kind is None or pa.types.is_floating(key_kind):
        return row_images.of_deleted(state, keys) if are_deleted else row_images.by_keys(state, keys)
    objects = t"SELECT id, row_hash, granule, class FROM {state.table('objects')} WHERE {has_key(state, keys)}"
    old = {key: image for key, *image in session.rows(objects)}
    kinds, new = {"id": key_kind} | _NO_COORDINATES | _OLD, {}
    if not are_deleted:
        columns, among = row_images.inserted_sql(definition), row_images.in_source(state, keys)
        found = session.rows(t"SELECT {columns} FROM {state.source} WHERE {among}")
        kinds, new = arrow.kinds_of(session.connection.description) or {}, {key: image for key, *image in found}
    no_new, no_old = [None] * (len(kinds) - 1), [None] * len(_OLD)
    images = ((key, new.get(key, no_new)[: -len(_OLD)], old.get(key, no_old)) for key in old | new)
    return arrow.from_rows(kinds, [(key, *now, *was) for key, now, was in images if now[0] != was[0]])
