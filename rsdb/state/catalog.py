"""Finding, adding and removing models."""

from collections.abc import Collection
from string import Template

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, name
from rsdb.errors import Error, listed
from rsdb.settings.definition import Definition, from_json
from rsdb.state import migrate, views
from rsdb.state.model_state import ModelState, Totals


def states(session: Session) -> list[ModelState]:
    """Every model of the database, oldest first."""
    if not session.has_catalog:
        if not migrate.check_format(session):
            return []
        if session.in_transaction:  # A rollback could still remove it.
            session.after_commit(lambda: setattr(session, "has_catalog", True))
        else:
            session.has_catalog = True
    rows = session.rows("catalog/read_models", schema=name(session.catalog, "_rsdb"))
    return [
        ModelState(session, id, from_json(definition), version, int(checksum), Totals.from_json(totals))
        for id, definition, version, checksum, totals in sorted(rows)
    ]


def pick(candidates: list[ModelState], model: str) -> ModelState:
    """The model of that name, in any letter case, as with its views."""
    for state in candidates:
        if state.definition.name.lower() == str(model).lower():
            return state
    names = listed(state.definition.name for state in candidates)
    raise Error(f'The database has no model "{model}". It has {names}.\nCreate it first, with `rsdb create`.')


def find(session: Session, model: str) -> ModelState:
    return pick(states(session), model)


def add(session: Session, definition: Definition) -> ModelState:
    """A model with no objects yet, and no views."""
    existing = states(session)
    if any(state.definition.name.lower() == definition.name.lower() for state in existing):
        raise Error(f'There is a model "{definition.name}" already.\nDrop it, or give this one another name (--name).')
    views.check_names(session, definition)
    if not existing:
        migrate.upgrade(session)
    state = ModelState(session, max((state.id for state in existing), default=0) + 1, definition)
    catalog = name(session.catalog, "_rsdb")
    session.run("catalog/add_model", schema=catalog, id=state.id, name=definition.name, definition=definition.to_json())
    create_tables(state)
    return state


def create_tables(state: ModelState, keep: Collection[str] = ()) -> None:
    """Replace the model's tables by empty ones, in the layouts that the migrations have recorded."""
    definition = state.definition
    blanks = {
        "key_type": definition.key_type,
        "position_type": definition.position_type,
        "indexed": "".join(f", x{coordinate} FLOAT" for coordinate in range(definition.space.indexed)),
    }
    for part, columns in layouts(state.session).items():
        if part not in keep:
            filled = Sql(Template(columns).substitute(blanks))
            state.session.run("tables/create_table", table=state.table(part), columns=filled)


def remove(state: ModelState) -> None:
    session = state.session
    views.drop(state)
    for part in layouts(session):
        session.run("tables/drop_table", table=state.table(part))
    session.run("catalog/remove_model", schema=name(session.catalog, "_rsdb"), id=state.id)


def layouts(session: Session) -> dict[str, str]:
    return dict(session.rows("catalog/read_layouts", schema=name(session.catalog, "_rsdb")))
