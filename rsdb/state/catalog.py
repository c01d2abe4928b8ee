"""Finding, adding and removing models."""

from collections.abc import Collection
from string import Template

from rsdb.definition.definition import Definition, from_json
from rsdb.errors import Error, listed
from rsdb.state import schema, views
from rsdb.state.store import Store, Totals
from rsdb.storage.quoting import Sql, name
from rsdb.storage.session import Session


def stores(session: Session) -> list[Store]:
    """Every model of the database, oldest first."""
    if not session.has_catalog:
        if not schema.check_format(session):
            return []
        if session.in_transaction:  # A rollback could still remove it.
            session.after_commit(lambda: setattr(session, "has_catalog", True))
        else:
            session.has_catalog = True
    rows = session.rows("catalog/read_models", schema=name(session.catalog, "_rsdb"))
    return [
        Store(session, id, from_json(definition), version, int(checksum), Totals.from_json(totals))
        for id, definition, version, checksum, totals in sorted(rows)
    ]


def pick(candidates: list[Store], model: str) -> Store:
    """The model of that name, in any letter case, as with its views."""
    for store in candidates:
        if store.definition.name.lower() == str(model).lower():
            return store
    names = listed(store.definition.name for store in candidates)
    raise Error(f'The database has no model "{model}". It has {names}.\nCreate it first, with `rsdb create`.')


def find(session: Session, model: str) -> Store:
    return pick(stores(session), model)


def add(session: Session, definition: Definition) -> Store:
    """A model with no objects yet, and no views."""
    existing = stores(session)
    if any(store.definition.name.lower() == definition.name.lower() for store in existing):
        raise Error(f'There is a model "{definition.name}" already.\nDrop it, or give this one another name (--name).')
    views.check_names(session, definition)
    if not existing:
        schema.upgrade(session)
    store = Store(session, max((store.id for store in existing), default=0) + 1, definition)
    catalog = name(session.catalog, "_rsdb")
    session.run("catalog/add_model", schema=catalog, id=store.id, name=definition.name, definition=definition.to_json())
    create_tables(store)
    return store


def create_tables(store: Store, keep: Collection[str] = ()) -> None:
    """Replace the model's tables by empty ones, in the layouts that the migrations have recorded."""
    definition = store.definition
    blanks = {
        "key_type": definition.key_type,
        "position_type": definition.position_type,
        "indexed": "".join(f", x{coordinate} FLOAT" for coordinate in range(definition.space.indexed)),
    }
    for part, columns in layouts(store.session).items():
        if part not in keep:
            filled = Sql(Template(columns).substitute(blanks))
            store.session.run("tables/create_table", table=store.table(part), columns=filled)


def remove(store: Store) -> None:
    session = store.session
    views.drop(store)
    for part in layouts(session):
        session.run("tables/drop_table", table=store.table(part))
    session.run("catalog/remove_model", schema=name(session.catalog, "_rsdb"), id=store.id)


def layouts(session: Session) -> dict[str, str]:
    return dict(session.rows("catalog/read_layouts", schema=name(session.catalog, "_rsdb")))
