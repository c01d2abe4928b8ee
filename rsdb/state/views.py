"""The views through which any DuckDB client reads a model. Each refuses to show a stale answer."""

from rsdb.db import tables
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, joined, name, render
from rsdb.errors import Error, listed
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState
lazy from rsdb.settings.predicate import predicate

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

REFRESH_ADVICE = "Run `rsdb refresh`."
CHECKED_IN = "_rsdb_checked_in"
"""A variable that lets the guards skip their scans, while it holds the number of the current transaction."""

_CLASS_SUPPORT = t"coalesce(cells.neighbors, 0)"
_UNION_SUPPORT = t"""sum({_CLASS_SUPPORT}) OVER (
    PARTITION BY objects.id, targets.cone ORDER BY if(targets.cone = 0, -targets.rank, targets.rank) ASC
)"""


def stale_message(model: str) -> str:
    return f'Model "{model}" is out of date, because its table was changed outside rsdb. {REFRESH_ADVICE}'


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
    """Refuse a temporary table with the name of the model's, which DuckDB would prefer even inside a view.

    With `allow_alike`, one that has the model's columns may stay. The views then work for other connections.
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
        state.session.run(t"CREATE OR REPLACE VIEW {state.view(part)} AS {_guarded(state, part, catalog=())}")


def drop(state: ModelState) -> None:
    for part in COLUMNS:
        state.session.run(t"DROP VIEW IF EXISTS {state.view(part)}")


def guarded(state: ModelState, part: str) -> Sql:
    """Return a view as a subquery with full names, which no temporary table can shadow."""
    return render(t"({_guarded(state, part, (state.session.catalog,))}) AS {part:name}")


def unguarded(state: ModelState, part: str) -> Sql:
    """Return a view as a subquery without its guard, for a model that is known to be fresh."""
    columns = joined(map(name, COLUMNS[part]))
    return render(t"({_body(state, part, (state.session.catalog,))}) AS {part:name} ({columns})")


def _guarded(state: ModelState, part: str, catalog: tuple[str, ...]) -> Sql:
    definition = state.definition
    message = stale_message(definition.name)
    checksum = t"SELECT coalesce(sum({definition.row_hash_sql}), 0) FROM {_source(state, catalog)}"
    stored = t"SELECT checksum::HUGEINT FROM {name(*catalog, '_rsdb', 'models')} WHERE id = {state.id}"
    is_due = t"getvariable({CHECKED_IN}) IS DISTINCT FROM txid_current() AND ({checksum}) IS DISTINCT FROM ({stored})"
    if part == "reduct" and not state.totals.reduct:
        message, is_due = _untracked_message(definition.name), t"true"
    kinds = ((column, Sql(kind or definition.key_type)) for column, kind in COLUMNS[part].items())
    errors = joined(t"error({message})::{kind} AS {column:name}" for column, kind in kinds)
    return render("views/guarded", errors=errors, is_due=is_due, body=_body(state, part, catalog))


def _body(state: ModelState, part: str, catalog: tuple[str, ...]) -> Sql:
    definition = state.definition
    parts: dict[str, object] = {
        table: name(*catalog, "_rsdb", f"m{state.id}_{table}")
        for table in ("objects", "counts", "targets", "memberships", "reduct", "changes")
    }
    parts |= {"models": name(*catalog, "_rsdb", "models"), "id": state.id, "keep": definition.keep_changes}
    if part == "regions":
        return render(
            "views/regions",
            support=_UNION_SUPPORT if definition.relation.targets.is_ordered else _CLASS_SUPPORT,
            **parts,
        )
    if part == "reduct":
        return render(t"SELECT attribute, rank FROM {parts['reduct']} ORDER BY rank ASC")
    if part != "neighbors":
        return render(f"views/{part}", **parts)
    if definition.relation.partitions:
        objects = parts["objects"]
        return render(t"SELECT x.id, y.id AS neighbor FROM {objects} AS x JOIN {objects} AS y USING (granule)")
    if state.totals.stores_memberships:
        return render("views/neighbors_stored", **parts)
    columns, related = predicate(definition.space)
    defined = {"source": _source(state, catalog), "key": definition.key_sql, "columns": columns, "related": related}
    return render("views/neighbors_computed", **parts, **defined)


def _source(state: ModelState, catalog: tuple[str, ...]) -> Sql:
    """A view finds its table without a schema's name, which would be ambiguous in a file of the same name."""
    return state.source if catalog else name(state.definition.table)
