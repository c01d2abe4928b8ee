"""The triggers: after every write, and inside its transaction, each model on the table follows it."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict

import pyarrow as pa

from rsdb.change import Change
from rsdb.definition.definition import Definition
from rsdb.definition.fitting import retyped
from rsdb.errors import Error, ReadOnlyError, UnfitError
from rsdb.maintenance import building, detection, update
from rsdb.maintenance.delta import Delta, prepare
from rsdb.maintenance.encoding import LongNumbers
from rsdb.maintenance.update import Outcome
from rsdb.state import catalog, history, views
from rsdb.state.store import Store
from rsdb.storage import tables
from rsdb.storage.session import Session
from rsdb.storage.tables import Table

Listener = Callable[[Change], object]


class Triggers:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.listeners: dict[str, list[Listener]] = defaultdict(list)
        self.behind: dict[str, Error] = {}
        """The models that cannot take another client's write. They block no statement."""
        self._has_looked = False

    def fresh(self, model: str) -> Store:
        """The model, brought up to date with other clients' writes."""
        store = catalog.find(self.session, model)
        self.catch_up(store)
        return store

    def look_around(self, again: bool = True) -> None:
        """Catch up every model that can be, and note those that cannot."""
        if (self._has_looked and not again) or self.session.read_only:
            return
        behind = {}
        for store in catalog.stores(self.session):
            name = store.definition.name
            if self.session.in_transaction and not self.can_try(name):
                behind[name] = self.behind[name]
                continue
            try:
                self.catch_up(store)
            except Error as error:
                behind[name] = error
        self.behind, self._has_looked = behind, self._has_looked or not self.session.in_transaction

    def forget(self, model: str) -> None:
        self.listeners.pop(model.lower(), None)
        self.behind.pop(model, None)

    def can_try(self, model: str) -> bool:
        """Whether catching up is safe in a transaction: a query that fails, as on a lost file, aborts it."""
        return model not in self.behind or isinstance(self.behind[model], UnfitError)

    def follow_unknown_write(self, store: Store, suspected: bool = False) -> None:
        """After a write whose keys are unknown. Only a model that was behind already may fail to follow."""
        name = store.definition.name
        if not self.can_try(name):
            return
        try:
            self.catch_up(store, suspected)
            self.behind.pop(name, None)
        except UnfitError:
            if name not in self.behind:
                raise

    def catch_up(self, store: Store, suspected: bool = False) -> Change:
        """Find the changed rows by their hashes, and apply them. `suspected` skips the quick check."""
        session, version = self.session, store.version
        table = tables.describe(session, store.definition.schema, store.definition.table)
        definition = retyped(store.definition, table)
        assert table
        if definition is store.definition and not suspected and detection.is_fresh(store):
            return self.change(store, version, Outcome())
        if session.read_only:
            raise ReadOnlyError(views.stale_message(definition.name) + "\nThis connection is read-only, and cannot.")
        if session.in_transaction:  # Not a nested block, because a refusal here has written nothing.
            return self._catch_up(store, table, definition)
        with session.transaction():
            current = catalog.find(session, definition.name)  # As this transaction sees it.
            change = self.catch_up(current, suspected=True)
        vars(store).update(vars(current))
        return change

    def apply(
        self, store: Store, table: Table, changed: pa.Table, preview: Callable[[Delta], None] | None = None
    ) -> Change:
        """Apply changed rows, as `detection` gives them. `preview` sees their delta first."""
        version = store.version
        if len(changed) == 0:
            return self.change(store, version, Outcome())
        try:
            delta = prepare(store, changed)
        except LongNumbers:
            if preview:
                raise
            return self.rebuild(store, table, store.definition)
        with self.session.transaction():
            if preview:
                preview(delta)
            return self.change(store, version, update.apply(store, delta))

    def rebuild(self, store: Store, table: Table, definition: Definition) -> Change:
        version = store.version
        with self.session.transaction():
            return self.change(store, version, building.build(store, table, definition))

    def change(self, store: Store, old_version: int, outcome: Outcome) -> Change:
        """Describe an update, and have the listeners told once it has committed."""
        name, version = store.definition.name, store.version
        change = Change(
            name,
            version,
            **asdict(outcome),
            _read_flips=lambda: history.flips(catalog.find(self.session, name), old_version, version),
        )
        for listener in self.listeners[name.lower()] if version != old_version else ():
            self.session.after_commit(lambda listener=listener: listener(change))  # type: ignore[misc]
        return change

    def _catch_up(self, store: Store, table: Table, definition: Definition) -> Change:
        if definition is not store.definition:
            return self.rebuild(store, table, definition)
        changed = detection.by_hashes(store, table)
        if changed is None or len(changed) == 0:
            if detection.is_sound(store):
                return self.change(store, store.version, Outcome())
        elif not detection.has_twice_stored(store, changed):
            return self.apply(store, table, changed)
        return self.rebuild(store, table, definition)
