"""Finding, adding and removing models."""

from collections.abc import Collection, Iterable
from string import Template

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, name
from rsdb.errors import Error, listed
from rsdb.settings.definition import Definition, from_json
from rsdb.state import migrate, views
from rsdb.state.model_state import ModelState, Totals, models_table


def read_states(session: Session) -> list[ModelState]:
    """Return every model of the database, oldest first."""
    try:
        models = session.bound(t"SELECT id, definition, version, checksum, totals FROM {models_table(session)}")
    except Error:
        if migrate.stored_format(session) is not None:
            raise
        return []
    return [
        ModelState(session, id, from_json(definition), version, int(checksum), Totals.from_json(totals))
        for id, definition, version, checksum, totals in sorted(session.guarded(models.fetchall))
    ]


def no_model(model: str, existing: Iterable[ModelState]) -> Error:
    names = listed(state.definition.name for state in existing)
    return Error(f'The database has no model "{model}". It has {names}.\nCreate it first, with `rsdb create`.')


def add(session: Session, definition: Definition, existing: Collection[ModelState]) -> ModelState:
    """Store a model that has no objects and no views yet."""
    if any(state.definition.name.lower() == definition.name.lower() for state in existing):
        raise Error(f'There is a model "{definition.name}" already.\nDrop it, or give this one another name (--name).')
    views.check_names(session, definition)
    if not existing:
        migrate.upgrade(session)
    ((id,),) = session.rows(t"SELECT nextval({str(name(session.catalog, '_rsdb', 'model_ids'))})")
    row = t"{id}, {definition.name}, {definition.to_json()}, 0, 0, {Totals().to_json()}"
    session.run(t"INSERT INTO {models_table(session)} VALUES ({row})")
    state = ModelState(session, id, definition)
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
            state.session.run(
                t"CREATE OR REPLACE TABLE {state.table(part)} ({Sql(Template(columns).substitute(blanks))})"
            )


def remove(state: ModelState) -> None:
    session = state.session
    session.caches.pop(state.id, None)
    views.drop(state)
    for part in layouts(session):
        session.run(t"DROP TABLE IF EXISTS {state.table(part)}")
    session.run(t"DELETE FROM {models_table(session)} WHERE id = {state.id}")


def layouts(session: Session) -> dict[str, str]:
    """Return the columns of each table that a model has."""
    return dict(session.rows(t"SELECT part, columns FROM {name(session.catalog, '_rsdb', 'layouts')}"))
