"""The views through which any DuckDB client reads a model. Each refuses to show a stale answer."""

from rsdb.definition.definition import Definition
from rsdb.definition.predicate import predicate
from rsdb.errors import Error, listed
from rsdb.state.store import Store
from rsdb.storage.quoting import Sql, joined, literal, name
from rsdb.storage.session import Session, render

# None stands for the key's type.
COLUMNS: dict[str, dict[str, str | None]] = {
    "regions": {
        "id": None,
        "class": "VARCHAR",
        "region": "VARCHAR",
        "probability": "DOUBLE",
        "support": "BIGINT",
        "size": "BIGINT",
    },
    "summary": {"class": "VARCHAR", **dict.fromkeys(("members", "pos", "bnd", "neg"), "BIGINT"), "accuracy": "DOUBLE"},
    "neighbors": {"id": None, "neighbor": None},
    "changes": {
        "version": "BIGINT",
        "changed_at": "TIMESTAMPTZ",
        "id": None,
        **dict.fromkeys(("class", "old_region", "new_region"), "VARCHAR"),
    },
}


def stale_message(model: str) -> str:
    return f'Model "{model}" is out of date, because its table was changed outside rsdb. Run `rsdb refresh`.'


def check_names(session: Session, definition: Definition) -> None:
    names = [f"{definition.name}_{part}" for part in COLUMNS]
    if taken := session.rows("catalog/find_names", catalog=session.catalog, schema=definition.schema, names=names):
        raise Error(
            f'Model "{definition.name}" needs the name {listed(row[0] for row in taken)} for a view, but it is '
            "taken.\nRename what has it, or give the model another name (--name)."
        )


def create(store: Store, *parts: str) -> None:
    """Create or replace the given views; by default, all."""
    definition = store.definition
    error = f"error({literal(stale_message(definition.name))})"
    for part in parts or COLUMNS:
        columns = COLUMNS[part].items()
        store.session.run(
            "views/guarded",
            view=store.view(part),
            errors=joined(f"{error}::{kind or definition.key_type} AS {name(column)}" for column, kind in columns),
            checksum=render("detection/checksum", source=_source(store), row_hash=definition.row_hash_sql),
            id=store.id,
            body=_body(store, part),
        )


def drop(store: Store) -> None:
    for part in COLUMNS:
        store.session.run("tables/drop_view", view=store.view(part))


def unguarded(store: Store, part: str) -> Sql:
    """A view as a subquery without its guard, for a model that was found fresh a moment ago."""
    return Sql(f"({_body(store, part)}) AS {part} ({joined(map(name, COLUMNS[part]))})")


def _body(store: Store, part: str) -> Sql:
    """A view's query. It names no catalog, so that the file can be renamed or attached."""
    definition = store.definition
    parts: dict[str, object] = {
        table: name("_rsdb", f"m{store.id}_{table}")
        for table in ("objects", "counts", "targets", "memberships", "changes")
    }
    parts |= {"id": store.id, "keep": definition.keep_changes}
    if part != "neighbors":
        return render(f"views/{part}", **parts)
    if definition.relation.partitions:
        return render("views/neighbors_equal", **parts)
    if store.totals.stores_memberships:
        return render("views/neighbors_stored", **parts)
    columns, related = predicate(definition.space)
    defined = {"source": _source(store), "key": definition.key_sql, "columns": columns, "related": related}
    return render("views/neighbors_computed", **parts, **defined)


def _source(store: Store) -> Sql:
    return name(store.definition.schema, store.definition.table)
