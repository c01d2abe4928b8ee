"""The freshness policy: when each model is refreshed, and which writes are refused.

Every adapter goes through three entry points. `before_read` and `before_write` open a transaction in
which no model is stale, and `after_write` makes the models follow a write in that transaction.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

lazy import pyarrow as pa

from rsdb.change import Change
from rsdb.db import tables
from rsdb.db.connections import Transaction
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error, ReadOnlyError, UnfitError, UnreadableError, warn
from rsdb.state import views
from rsdb.state.model_state import ModelState
from rsdb.triggers.freshness import BlockedModel, Freshness, FreshnessCheck
from rsdb.triggers.memo import Memo, Write, table_of
from rsdb.triggers.updates import Updates
lazy from rsdb.maintenance import building, row_images
lazy from rsdb.maintenance.row_images import Keys
lazy from rsdb.triggers import few_rows

type Concerns = Callable[[Memo], list[ModelState]]
"""Picks the models that a call concerns."""


def every_model(memo: Memo) -> list[ModelState]:
    return list(memo.states.values())


def no_model(_: Memo) -> list[ModelState]:
    return []


def one_model(name: str) -> Concerns:
    return lambda memo: [memo.state(name)]


class Maintainer:
    def __init__(self, session: Session, leader: Maintainer | None = None) -> None:
        self.session = session
        self.updates: Updates = Updates(session, leader.updates if leader else None)
        self._blocked: dict[int, BlockedModel] = {}

    @property
    def memo(self) -> Memo:
        """What is known in the open transaction."""
        session, transaction = self.session, self.transaction
        memo = transaction.memo = transaction.memo or Memo(session, session.calls)
        if memo.call != session.calls:
            memo.call = session.calls
            if session.is_lent and transaction.is_users:  # The lender may have written since the last call.
                memo.forget()
            # A view can read files, which change without any transaction.
            memo.fresh -= {state.id for state in memo.states.values() if state.definition.on_view}
        return memo

    @contextmanager
    def before_read(self, concerns: Concerns) -> Iterator[list[Change]]:
        """Open a snapshot in which the models are not stale. Yield the changes that it took to refresh them."""
        with self._opened(concerns, read_only=True) as changes:
            yield changes

    @contextmanager
    def before_write(self, concerns: Concerns) -> Iterator[None]:
        """Open a transaction in which the models are not stale, so that a later flaw is the write's own."""
        self.session.require_writable()
        with self._opened(concerns, read_only=False):
            yield

    def after_write(self, write: Write, may_wait: bool = False) -> dict[int, Change]:
        """Make the models follow a write, and return their changes by id. Raise if one cannot take it.

        With `may_wait`, they follow before the next read or the commit, along with any later writes.
        """
        memo, transaction = self.memo, self.transaction
        if write.table is None:
            memo.forget()
        for state in memo.watchers(write.table):
            definition = state.definition
            is_told = write.key == definition.key.name and not definition.on_view
            memo.pending.setdefault(state.id, []).append(write if is_told else Write())
        changes = {} if may_wait else self.follow_pending()
        if memo.pending and not transaction.before_commit:
            transaction.before_commit.append(partial(self.follow_pending, is_final=True))
        return changes

    def begin(
        self, concerns: Concerns, read_only: bool = False, is_users: bool = False, typed: str | None = None
    ) -> list[Change]:
        """Begin a transaction in which the models are not stale, and return the changes that it took.

        Each refresh commits by itself beforehand, because a failed one can abort its transaction, and
        a transaction that has written here can no longer write to an attached database.
        """
        transactions = self.session.transactions
        transaction = transactions.begin(read_only, is_users, typed)
        try:
            if not (stale := self._find_stale(concerns(self.memo))):
                return []
            outcomes: dict[int, Change | Error] = dict(self.memo.problems)
            transactions.rollback(transaction)
            outcomes |= {state.id: self._refresh_alone(state.definition.name) for state in stale}
            transaction = transactions.begin(read_only, is_users, typed)
            if read_only:  # A model that has gone stale again is still a true answer for a moment of this call.
                self.memo.problems |= {id: error for id, error in outcomes.items() if isinstance(error, Error)}
            elif not self.session.read_only:
                self._refresh_here(concerns(self.memo))
            return [change for change in outcomes.values() if isinstance(change, Change)]
        except BaseException:
            transactions.rollback(transaction)
            raise

    def fresh_state(self, model: str) -> ModelState:
        """Return a model that was checked in this transaction. Raise its problem if it is not fresh."""
        state = self.memo.state(model)
        if problem := self.memo.problems.get(state.id):
            raise type(problem)(*problem.args) from problem.__cause__
        return state

    def stored_state(self, model: str) -> ModelState:
        """Return a model as it is stored, fresh or not."""
        with self.before_read(no_model):
            self.follow_pending()
            return self.memo.state(model)

    def table(self, state: ModelState) -> Table:
        """Return the model's table as it is now."""
        known, name = self.memo.tables, table_of(state.definition)
        if name not in known or state.definition.on_view:
            known[name] = FreshnessCheck(state).table
        return known[name]

    def note_fresh(self, state: ModelState) -> None:
        memo = self.memo
        memo.states[state.definition.name.lower()] = state
        memo.fresh.add(state.id)
        memo.problems.pop(state.id, None)
        memo.pending.pop(state.id, None)
        self._blocked.pop(state.id, None)

    @property
    def transaction(self) -> Transaction:
        transaction = self.session.transactions.current
        assert transaction
        return transaction

    @contextmanager
    def _opened(self, concerns: Concerns, read_only: bool) -> Iterator[list[Change]]:
        transactions = self.session.transactions
        is_joined, changes = transactions.current is not None, []
        if not is_joined:
            changes = self.begin(concerns, read_only)
        elif states := concerns(self.memo):
            changes = [*self.follow_pending().values(), *self._refresh_here(states)]
        with transactions.block(is_begun=not is_joined):
            yield changes

    def _find_stale(self, states: list[ModelState]) -> list[ModelState]:
        """Scan the models that are not known to be fresh, and return those that need a refresh."""
        memo = self.memo
        unknown, stale = [state for state in states if state.id not in memo.fresh], []
        for state in unknown:
            blocked = self._blocked.get(state.id)
            try:
                is_risky = blocked and blocked.is_unreadable
                freshness = Freshness.STALE if is_risky else FreshnessCheck(state).freshness(blocked)
            except UnfitError:  # It may have aborted the transaction.
                return unknown
            if freshness is Freshness.FRESH:
                self.note_fresh(state)
            elif freshness is Freshness.BLOCKED and blocked:
                memo.problems[state.id] = blocked.error
            else:
                stale.append(state)
        return stale

    def _refresh_alone(self, model: str) -> Change | Error:
        try:
            for attempt in self.session.attempts():
                with attempt, self.session.transaction():
                    change = self._refresh(FreshnessCheck(self.memo.state(model)))
        except (UnfitError, ReadOnlyError) as problem:
            return problem
        return change

    def _refresh_here(self, states: list[ModelState]) -> list[Change]:
        """Refresh models in the open transaction, and note the problems of those that cannot be."""
        memo, changes = self.memo, []
        for state in states:
            blocked = self._blocked.get(state.id)
            if blocked and blocked.is_unreadable:  # Trying again could abort the transaction.
                memo.problems[state.id] = blocked.error
            elif state.id not in memo.fresh or state.id in memo.pending:
                try:
                    changes.append(self._refresh(FreshnessCheck(state)))
                except (UnfitError, ReadOnlyError) as problem:
                    memo.problems[state.id] = problem
        return changes

    def _refresh(self, check: FreshnessCheck) -> Change:
        """Apply other clients' writes. If the model cannot take them, it is blocked."""
        state = check.state
        try:
            return self._catch_up(check)
        except UnfitError as error:
            if state.id not in self.memo.pending:  # Otherwise this transaction is to blame.
                checksum = None if isinstance(error, UnreadableError) else check.checksum
                self._blocked[state.id] = BlockedModel(error, checksum, state.definition)
            raise

    def _catch_up(self, check: FreshnessCheck, likely_keys: Keys | None = None) -> Change:
        state, blocked = check.state, self._blocked.get(check.state.id)
        freshness, name = check.freshness(blocked), state.definition.name
        if freshness is Freshness.FRESH:
            change = self.updates.report(state, state.version)
        elif freshness is Freshness.BLOCKED and blocked:
            raise type(blocked.error)(*blocked.error.args)
        elif self.session.read_only:
            check.validate()
            raise ReadOnlyError(views.stale_message(name) + "\nThis connection is read-only, and cannot.")
        elif self.transaction.writes_elsewhere:
            raise ReadOnlyError(
                f'Model "{name}" cannot catch up in a transaction that has written to an attached database, since '
                "DuckDB lets it write to only one.\nCommit first."
            )
        elif (images := check.changed_rows(likely_keys)) is None:
            check.validate()  # A rebuild would find a flaw only after it has begun to write.
            change = self.updates.rebuild(state, check.table, check.definition)
        else:
            if state.totals.is_migrated:
                building.finish_migration(state)
            change = self.updates.apply(state, images)
        self.note_fresh(state)
        return change

    def follow_pending(self, is_final: bool = False) -> dict[int, Change]:
        """Make the models follow the writes that they have waited with.

        A watched table may be gone until the commit, as while it is swapped for a new one.
        """
        memo, changes = self.memo, dict[int, Change]()
        if not memo.pending:
            return changes
        with self.session.transaction() as transaction:
            transaction.writes += 1  # So that a refusal aborts it.
            may_wait = not is_final and transaction.is_users and transaction.is_ended_by_rsdb
            for state in [state for state in memo.states.values() if state.id in memo.pending]:
                try:
                    changes[state.id] = self._follow(state, memo.pending[state.id])
                    memo.pending.pop(state.id, None)
                except UnfitError:
                    definition = state.definition
                    if (
                        not may_wait
                        or transaction.failure
                        or tables.exists(self.session, definition.schema, definition.table)
                    ):
                        raise
        return changes

    def _follow(self, state: ModelState, writes: list[Write]) -> Change:
        """Apply this transaction's writes to one model. Only a model that was blocked before them may fail to."""
        memo, keys, blocked = self.memo, _told_keys(writes), self._blocked.get(state.id)
        if keys is not None and state.id in memo.fresh:
            if not (are_deleted := all(write.only_deletes for write in writes)):
                row_images.check_keys(state, self.table(state), keys)
            if len(writes) == 1 and state.id in writes[0].images:
                return self.updates.apply(state, writes[0].images[state.id])
            return self.updates.apply(state, few_rows.by_keys(state, keys, are_deleted))

        memo.fresh.discard(state.id)
        check = FreshnessCheck(state)
        if self.transaction.writes_elsewhere or (blocked and blocked.is_unreadable):
            if not (blocked or check.is_fresh):
                check.validate()
            self.session.transactions.after_commit(partial(self.session.call, self.refresh_all))
            return self.updates.report(state, state.version)
        try:
            return self._catch_up(check, keys)
        except UnfitError as error:
            if not blocked or isinstance(error, UnreadableError):
                raise
            if check.checksum != blocked.checksum:
                if check.checksum is None:  # The write took a column or the table away, which corrects nothing.
                    raise
                if keys is not None:
                    check.validate(keys)
                self._blocked[state.id] = BlockedModel(error, check.checksum, state.definition)
                warn(f'The write is made, but model "{state.definition.name}" still cannot follow. {error}')
            return self.updates.report(state, state.version)

    def refresh_all(self) -> None:
        with suppress(UnfitError), self.before_read(every_model):
            pass


def _told_keys(writes: list[Write]) -> Keys | None:
    """Return the keys of all the writes, if each has told its own."""
    told = [write.keys for write in writes if write.keys is not None]
    if len(told) < len(writes):
        return None
    if len(told) == 1:
        return told[0]
    return pa.concat_tables([pa.table([keys], ["id"]) for keys in told], promote_options="permissive")["id"]
