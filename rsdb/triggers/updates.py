"""Updating one model in the open transaction, and reporting that as a `Change`."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import duckdb
lazy import pyarrow as pa

from rsdb.change import Change
from rsdb.db.connections import Transaction
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.settings.definition import Definition
from rsdb.state import catalog, changes
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import FreshnessCheck
lazy from rsdb.maintenance import apply, building
lazy from rsdb.maintenance.apply import Outcome
lazy from rsdb.maintenance.delta import Delta, prepare
lazy from rsdb.maintenance.encoding import LongNumbers

type Listener = Callable[[Change], object]


class Updates:
    def __init__(self, session: Session, leader: Updates | None = None) -> None:
        """On an engine's connection, the `leader` is the database's own. It has the listeners, and reads for them."""
        self._session = session
        self._reader: Session = leader._reader if leader else session
        self.listeners: dict[int, list[Listener]] = leader.listeners if leader else defaultdict(list)
        """They are kept by the model's id, so a later model of the same name has none of them."""

    def apply(self, state: ModelState, changed: pa.Table | Delta) -> Change:
        """Apply the images of changed rows, or their delta."""
        version = state.version
        if isinstance(changed, Delta):
            delta = changed
        elif len(changed) == 0:
            return self.report(state, version)
        else:
            try:
                delta = prepare(state, changed)
            except LongNumbers:
                check = FreshnessCheck(state)
                check.validate(changed["id"])  # A rebuild would find a flaw only after it has begun to write.
                return self.rebuild(state, check.table, state.definition)
        with self._session.transaction() as transaction:
            transaction.writes += 1  # From here on, `state` differs from what is stored.
            return self.report(state, version, apply.apply(state, delta))

    def rebuild(self, state: ModelState, table: Table, definition: Definition) -> Change:
        version = state.version
        with self._session.transaction() as transaction:
            transaction.writes += 1
            return self.report(state, version, building.build(state, table, definition))

    def relabel(self, state: ModelState, definition: Definition) -> Change:
        version = state.version
        if definition.to_json() != state.definition.to_json():
            building.relabel(state, definition)
        return self.report(state, version)

    def report(self, state: ModelState, old_version: int, outcome: Outcome | None = None) -> Change:
        """Describe an update, and have the listeners told once it has committed."""
        name, version, transactions = state.definition.name, state.version, self._session.transactions
        read = partial(self._reader.call, self._read_flips, name, state.id, old_version, version, transactions.current)
        change = Change(name, version, **(vars(outcome) if outcome else {}), _read_flips=read)
        for listener in self.listeners.get(state.id, ()) if version != old_version else ():
            transactions.after_commit(partial(listener, change))
        return change

    def _read_flips(
        self, name: str, id: int, since: int, until: int, transaction: Transaction | None
    ) -> duckdb.DuckDBPyRelation:
        if transaction and transaction.is_rolled_back and since != until:
            raise Error(f'This change of model "{name}" was rolled back, so it has no flips. Write it again.')
        with self._reader.snapshot():
            for state in catalog.read_states(self._reader):
                if state.id == id:
                    return changes.read(state, since, until)
        raise Error(f'Model "{name}" has been dropped since this change, and its flips with it. Read them sooner.')
