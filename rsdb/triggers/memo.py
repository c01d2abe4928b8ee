"""What the triggers know in a transaction. It carries over to the next one for as long as nobody else writes."""

from dataclasses import dataclass, field
from typing import NamedTuple

lazy import pyarrow as pa

from rsdb.db.session import Session
from rsdb.db.sql_text import folded
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.settings.definition import Definition
from rsdb.state import catalog
from rsdb.state.model_state import ModelState
lazy from rsdb.maintenance.delta import Delta
lazy from rsdb.maintenance.row_images import Keys

# A named tuple would import the lazy names that its fields use directly.
type _Keys = Keys | None
type _Images = pa.Table | Delta


def table_of(definition: Definition) -> tuple[str, str]:
    return folded(definition.schema), folded(definition.table)


class Write(NamedTuple):
    """What is known about a write. With no `table`, it may have changed anything."""

    table: tuple[str, str] | None = None
    """The folded schema and name of the only table that it has changed."""
    key: str | None = None
    keys: _Keys = None
    """The values of the column `key` in all the rows that it has touched."""
    only_deletes: bool = False
    only_inserts: bool = False
    images: frozendict[int, _Images] = frozendict()
    """For a model's id, the images of the changed rows or their delta, if the writer has them already."""


class Surroundings(NamedTuple):
    """What decides which table a statement writes to."""

    attached: list[str]
    """The names of the other databases that can be written to, in lower case."""
    is_attached_in_use: bool
    has_others: bool
    """Whether any other database is attached, whose views a query could reach."""
    names_are_plain: bool
    """Whether a name means the table of that name in this database."""


@dataclass
class Memo:
    session: Session
    call: int
    """The number of the call in which it was last checked."""
    fresh: set[int] = field(default_factory=set)
    """The ids of the models that are fresh, apart from their pending writes."""
    problems: dict[int, Error] = field(default_factory=dict)
    """Why each model that was checked is not fresh."""
    pending: dict[int, list[Write]] = field(default_factory=dict)
    """The writes of this transaction that each model has yet to follow."""
    tables: dict[tuple[str, str], Table] = field(default_factory=dict)
    surroundings: Surroundings | None = None
    _states: dict[str, ModelState] | None = None
    _has_triggers: bool | None = None
    _macros: list[str] | None = None

    @property
    def states(self) -> dict[str, ModelState]:
        """The models by their names in lower case, oldest first."""
        if self._states is None:
            self._states = {state.definition.name.lower(): state for state in catalog.read_states(self.session)}
        return self._states

    @property
    def has_triggers(self) -> bool:
        """Whether DuckDB has triggers of its own, through which a write to one table may change any other."""
        if self._has_triggers is None:
            self._has_triggers = bool(self.session.rows(t"FROM duckdb_triggers() LIMIT 1"))
        return self._has_triggers

    @property
    def macros(self) -> list[str]:
        """The names of the user's macros, in lower case. A macro can read any view."""
        if self._macros is None:
            query = (
                t"SELECT lower(function_name) FROM duckdb_functions() WHERE NOT internal AND function_type = 'macro'"
            )
            self._macros = [macro for (macro,) in self.session.rows(query)]
        return self._macros

    def state(self, model: str) -> ModelState:
        """Return the model of that name, in any letter case, as with its views."""
        if found := self.states.get(str(model).lower()):
            return found
        raise catalog.no_model(model, self.states.values())

    def watchers(self, table: tuple[str, str] | None) -> list[ModelState]:
        """Return the models that a write to a table may concern. A view can read any table."""
        states = self.states.values()
        return [state for state in states if state.definition.on_view or table in (None, table_of(state.definition))]

    def forget(self) -> None:
        """Forget all but the pending writes, because anything may have changed."""
        self.fresh, self.problems, self.tables = set(), {}, {}
        self.surroundings = self._states = self._has_triggers = self._macros = None

    def read_surroundings(self) -> Surroundings:
        """Temporary tables and `USE` belong to one connection, so the answer is kept only for a plain one."""
        session = self.session
        is_plain = not (session.is_lent or session.connections.channel.has_local_state)
        if is_plain and self.surroundings:
            return self.surroundings
        watched = [state.definition.table.lower() for state in self.states.values()]
        ((attached, *flags),) = session.rows("triggers/surroundings", catalog=session.catalog, watched=watched)
        found = Surroundings(attached or [], *flags)
        self.surroundings = found if is_plain else self.surroundings
        return found
