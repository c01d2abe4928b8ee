"""Which rows have changed: told by the call, or found by comparing hashes."""

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.session import frame
from rsdb.db.sql_text import Sql, joined, literal, render
from rsdb.db.tables import Table
from rsdb.errors import UnfitError
from rsdb.settings import types, values
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState

_BUCKETS = 1024
_FEWEST_ROWS_FOR_BUCKETS = 50_000  # Below this, comparing every hash costs no more.
_EVERY = Sql("true")


def checksum(state: ModelState) -> int:
    """In a transaction this goes by way of a relation, which does not abort it for a lost table or column."""
    session, parts = state.session, {"source": state.source, "row_hash": state.definition.row_hash_sql}
    if session.in_transaction:
        with session.translating_errors():
            return session.relation("detection/checksum", **parts).fetchall()[0][0]
    return session.rows("detection/checksum", **parts)[0][0]


def shift(changed: pa.Table) -> int:
    """What the changed rows add to the checksum."""
    return exact_sum(arrow.to_numpy(changed["new_hash"])) - exact_sum(arrow.to_numpy(changed["old_hash"]))


def exact_sum(hashes: np.ndarray) -> int:
    """Of those that are not negative, which stand for none."""
    hashes = np.maximum(hashes, 0)
    return (int((hashes >> 32).sum()) << 32) + int((hashes & 0xFFFFFFFF).sum())


def appended_keys(state: ModelState, table: Table) -> pa.Table | None:
    """The keys of the rows that the open transaction has added, where DuckDB tells them."""
    if table.is_view or table.find("rowid"):
        return None
    definition = state.definition
    parts = {"source": state.source, "key": definition.key_sql, "travel_type": travel_type(definition)}
    return state.session.arrow("detection/appended_keys", **parts)


def new_images(state: ModelState, keys: pa.Table) -> pa.Table:
    """The rows with the keys, as if all were new."""
    parts = {"columns": inserted_sql(state.definition), "condition": with_keys(state.definition)[0]}
    return state.session.arrow("detection/select_rows", source=state.source, keys=keys, **parts)


def travel_type(definition: Definition) -> Sql:
    """The type in which keys go through Arrow."""
    return definition.key_type if types.survives_arrow(definition.key.type) else Sql("VARCHAR")


def inserted_sql(definition: Definition) -> Sql:
    """A select list that makes changed rows of new ones, as for `RETURNING`."""
    images = _new_images(definition, Sql(f"{definition.key_sql}::{travel_type(definition)}"))
    return Sql(f"{images}, NULL::BIGINT AS old_hash, NULL::BIGINT AS old_granule, NULL::SMALLINT AS old_class")


def every_row(state: ModelState, table: Table) -> pa.Table:
    """All rows and all objects, changed or not."""
    check_keys(state, table)
    if state.totals.rows == 0:
        return state.session.arrow("tables/select", columns=inserted_sql(state.definition), source=state.source)
    return _changed(state, _EVERY, _EVERY, all_rows=True)


def by_keys(state: ModelState, keys: pa.Table, all_rows: bool = False) -> pa.Table:
    """The changed rows among those with the keys in the column `id`."""
    return _changed(state, *with_keys(state.definition), all_rows=all_rows, keys=keys)


def gone(state: ModelState, keys: pa.Table) -> pa.Table:
    """Like `by_keys`, for rows that have just been deleted."""
    definition = state.definition
    if definition.window:  # Other rows may come back, and join these with their images.
        return by_keys(state, keys)
    parts = {"travel_type": travel_type(definition), "objects_filter": with_keys(definition)[1]}
    return state.session.arrow("detection/gone_rows", objects=state.table("objects"), keys=keys, **parts)


def by_hashes(state: ModelState, table: Table) -> pa.Table:
    """The changed rows, wherever they are."""
    definition, filters = state.definition, (_EVERY, _EVERY)
    if state.totals.rows >= _FEWEST_ROWS_FOR_BUCKETS:
        source, objects = (_bucket(definition, key) for key in (definition.key_sql, Sql("id")))
        found = state.session.rows(
            "detection/changed_buckets",
            source=state.source,
            objects=state.table("objects"),
            source_bucket=source,
            objects_bucket=objects,
            row_hash=definition.row_hash_sql,
        )
        if len(found) < _BUCKETS // 4:
            buckets = joined(literal(bucket) for (bucket,) in found) or "NULL"
            filters = Sql(f"{source} IN ({buckets})"), Sql(f"{objects} IN ({buckets})")
    _check_keys(state, table, filters[0])
    return _changed(state, *filters)


def check_keys(state: ModelState, table: Table, keys: pa.Table | None = None) -> None:
    """Refuse a NULL or repeated key among `keys`; by default, among all."""
    if keys is None:
        _check_keys(state, table, _EVERY)
    else:
        nulls = f" OR {state.definition.key_sql} IS NULL" if keys["id"].null_count else ""
        _check_keys(state, table, Sql(with_keys(state.definition)[0] + nulls), keys=keys)


def _check_keys(state: ModelState, table: Table, where: Sql, **parts: pa.Table) -> None:
    definition = state.definition
    if table.primary_key == definition.key.name:
        return
    for key, rows in state.session.rows(
        "detection/bad_key", source=state.source, key=definition.key_sql, filter=where, **parts
    ):
        start, model = f'Table "{definition.table}" has', f'model "{definition.name}"'
        if key is None:
            raise UnfitError(
                f"{start} a row whose {definition.key.name} is NULL, so {model} cannot identify it.\n"
                "Give it a key, or create the model with another key."
            )
        raise UnfitError(
            f"{start} {'two' if rows == 2 else rows} rows with {definition.key.name} {key}, so {model} cannot "
            "tell them apart.\nKeep one of them, or create the model with another key."
        )


def _changed(state: ModelState, source: Sql, objects: Sql, all_rows: bool = False, **parts: pa.Table) -> pa.Table:
    definition = state.definition
    return state.session.arrow(
        "detection/changed_rows",
        new_images=_new_images(definition, definition.key_sql),
        travel_type=travel_type(definition),
        source=state.source,
        source_filter=source,
        objects=state.table("objects"),
        objects_filter=objects,
        all_rows=all_rows,
        **parts,
    )


def _new_images(definition: Definition, key: Sql) -> Sql:
    position = definition.position_sql
    if definition.order and not types.survives_arrow(definition.order.type):
        position = Sql(f"{position}::VARCHAR")
    return render(
        "detection/new_images",
        **{"id": key, "class": values.text(definition.decision)},
        row_hash=definition.row_hash_sql,
        position=position,
        coordinates=definition.space.columns_sql,
    )


def with_keys(definition: Definition) -> tuple[Sql, Sql]:
    """The conditions, on the user's table and on the objects, that a key is in the part `keys`."""
    keys = f"(SELECT id::{definition.key_type} FROM {frame('keys')})"
    return Sql(f"{definition.key_sql} IN {keys}"), Sql(f"id IN {keys}")


def _bucket(definition: Definition, key: Sql) -> Sql:
    return Sql(f"(hash({f'encode({key})' if definition.key.type == 'VARCHAR' else key}) & {_BUCKETS - 1})")
