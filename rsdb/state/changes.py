"""The table `changes`: each object and target that an update moved to another region."""

import duckdb
lazy import pyarrow as pa

from rsdb.db.batch import Batch
from rsdb.errors import Error
from rsdb.state import views
from rsdb.state.model_state import ModelState

_PRUNE_EVERY = 16  # Versions. In between, the view hides what is overdue.


def read(state: ModelState, since: int | None, until: int | None = None) -> duckdb.DuckDBPyRelation:
    """Return the flips of the versions after `since`, up to `until`. A version that is no longer kept is an error."""
    definition = state.definition
    forgotten = state.version - definition.keep_changes
    since, until = forgotten if since is None else since, state.version if until is None else until
    if max(since, until) > state.version:
        raise Error(
            f'Model "{definition.name}" is at version {state.version}, so it has no version {max(since, until)} yet.'
        )
    if max(since, 1) < forgotten and since != until:  # Version 1 is the build, which flips nothing.
        raise Error(
            f'Model "{definition.name}" keeps the changes of its last {definition.keep_changes} versions, so those '
            f"up to version {forgotten} are gone.\nRead its regions afresh, and follow on from version "
            f"{state.version}; or create it with a larger keep_changes."
        )
    return state.session.fixed_relation(
        t"""FROM {views.unguarded(state, "changes")} WHERE version > {since} AND version <= {until}
        ORDER BY version ASC, id ASC, class ASC"""
    )


def record_granules(state: ModelState, names: list[str], flips: pa.Table) -> None:
    """Record the flips of every stored object in some granules."""
    tables = {"changes": state.table("changes"), "objects": state.table("objects")}
    state.session.run("state/record_granule_flips", version=state.version, names=names, flips=flips, **tables)


def record_objects(state: ModelState, batch: Batch, names: list[str], flips: pa.Table) -> None:
    table, columns = state.table("changes"), t"{state.version}, now(), id, {names}[target + 1], old_region, new_region"
    batch.add(table, t"INSERT INTO {table} SELECT {columns} FROM {flips}", len(flips))


def prune(state: ModelState) -> None:
    last_dropped = state.version - state.definition.keep_changes
    if last_dropped > 0 and state.version % _PRUNE_EVERY == 0:
        state.session.run(t"DELETE FROM {state.table('changes')} WHERE version <= {last_dropped}")
