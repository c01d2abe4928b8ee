"""The views through which any DuckDB client reads a model. Each refuses to show a stale answer."""

from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, joined, literal, name, render
from rsdb.errors import Error, listed
from rsdb.settings.definition import Definition
from rsdb.settings.predicate import predicate
from rsdb.state.model_state import ModelState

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
    "reduct": {"attribute": "VARCHAR", "rank": "INTEGER"},
    "changes": {
        "version": "BIGINT",
        "changed_at": "TIMESTAMPTZ",
        "id": None,
        **dict.fromkeys(("class", "old_region", "new_region"), "VARCHAR"),
    },
}


def stale_message(model: str) -> str:
    return f'Model "{model}" is out of date, because its table was changed outside rsdb. Run `rsdb refresh`.'


def _untracked_message(model: str) -> str:
    return f'Model "{model}" tracks no reduct. Start with `rsdb reduct --track`, or `track_reduct()` in Python.'


def check_names(session: Session, definition: Definition) -> None:
    names = [f"{definition.name}_{part}" for part in COLUMNS]
    if taken := session.rows("catalog/find_names", catalog=session.catalog, schema=definition.schema, names=names):
        raise Error(
            f'Model "{definition.name}" needs the name {listed(row[0] for row in taken)} for a view, but it is '
            "taken.\nRename what has it, or give the model another name (--name)."
        )


def check_unshadowed(session: Session, definition: Definition, allow_alike: bool = False) -> None:
    """DuckDB looks among the temporary tables first, even for a name inside a view.

    One with the model's columns is `alike`: the views can be created, and work for every other connection.
    """
    shadow = tables.describe(session, "main", definition.table, catalog="temp")
    if shadow and not (allow_alike and all(map(shadow.find, definition.watched))):
        raise Error(
            f'A temporary table or registered frame hides the table "{definition.table}" from the views of model '
            f'"{definition.name}".\nDrop or unregister it, or give it another name.'
        )


def create(state: ModelState, *parts: str) -> None:
    """Create or replace the given views; by default, all. They name no catalog, so the file can be renamed."""
    check_unshadowed(state.session, state.definition, allow_alike=True)
    for part in parts or COLUMNS:
        state.session.run("views/create", view=state.view(part), query=_guarded(state, part, catalog=()))


def drop(state: ModelState) -> None:
    for part in COLUMNS:
        state.session.run("tables/drop_view", view=state.view(part))


def guarded(state: ModelState, part: str) -> Sql:
    """A view as a subquery with full names, which no temporary table can shadow. For results that are fetched later."""
    return Sql(f"({_guarded(state, part, (state.session.catalog,))}) AS {part}")


def unguarded(state: ModelState, part: str) -> Sql:
    """A view as a subquery without its guard, for a model that was found fresh a moment ago."""
    return Sql(f"({_body(state, part, (state.session.catalog,))}) AS {part} ({joined(map(name, COLUMNS[part]))})")


def _guarded(state: ModelState, part: str, catalog: tuple[str, ...]) -> Sql:
    definition = state.definition
    message = stale_message(definition.name)
    checksum = render("detection/checksum", source=_source(state, catalog), row_hash=definition.row_hash_sql)
    if part == "reduct" and not state.totals.reduct:  # NULL is no model's checksum, so the guard always fires.
        message, checksum = _untracked_message(definition.name), literal(None)
    error, columns = f"error({literal(message)})", COLUMNS[part].items()
    return render(
        "views/guarded",
        errors=joined(f"{error}::{kind or definition.key_type} AS {name(column)}" for column, kind in columns),
        checksum=checksum,
        models=name(*catalog, "_rsdb", "models"),
        id=state.id,
        body=_body(state, part, catalog),
    )


def _body(state: ModelState, part: str, catalog: tuple[str, ...]) -> Sql:
    definition = state.definition
    parts: dict[str, object] = {
        table: name(*catalog, "_rsdb", f"m{state.id}_{table}")
        for table in ("objects", "counts", "targets", "memberships", "reduct", "changes")
    }
    parts |= {"models": name(*catalog, "_rsdb", "models"), "id": state.id, "keep": definition.keep_changes}
    if part != "neighbors":
        return render(f"views/{part}", **parts)
    if definition.relation.partitions:
        return render("views/neighbors_equal", **parts)
    if state.totals.stores_memberships:
        return render("views/neighbors_stored", **parts)
    columns, related = predicate(definition.space)
    defined = {"source": _source(state, catalog), "key": definition.key_sql, "columns": columns, "related": related}
    return render("views/neighbors_computed", **parts, **defined)


def _source(state: ModelState, catalog: tuple[str, ...]) -> Sql:
    """A view looks in its own schema first. To name that would be ambiguous in a file that is called the same."""
    return state.source if catalog else name(state.definition.table)
