"""Reading the change feed."""

import duckdb

from rsdb.errors import Error
from rsdb.state import views
from rsdb.state.model_state import ModelState


def flips(state: ModelState, since: int | None, until: int | None = None) -> duckdb.DuckDBPyRelation:
    """The flips of the versions after `since`, up to `until`. A version that is no longer kept is an error."""
    definition = state.definition
    forgotten = state.version - definition.keep_changes
    since = forgotten if since is None else since
    if since > state.version:
        raise Error(f'Model "{definition.name}" is at version {state.version}, so it has no version {since} yet.')
    if max(since, 1) < forgotten and since != until:  # Version 1 is the build, which flips nothing.
        raise Error(
            f'Model "{definition.name}" keeps the changes of its last {definition.keep_changes} versions, so those '
            f"up to version {forgotten} are gone.\nRead its regions afresh, and follow on from version "
            f"{state.version}; or create it with a larger keep_changes."
        )
    source = views.guarded(state, "changes") if until is None else views.unguarded(state, "changes")
    return state.session.relation("feed/read_changes", changes=source, since=since, until=until)
