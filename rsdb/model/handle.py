"""What all of a model's calls share, and its settings."""

from collections.abc import Iterator
from contextlib import contextmanager

from rsdb.db import tables
from rsdb.relations import Relation
from rsdb.settings import create
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window
from rsdb.state import catalog
from rsdb.state.model_state import ModelState
from rsdb.triggers.maintainer import Triggers


class Handle:
    def __init__(self, triggers: Triggers, name: str) -> None:
        self.name = name
        self._triggers, self._session = triggers, triggers.session

    def __repr__(self) -> str:
        return f"<rsdb.Model {self.name!r}>"

    @property
    def relation(self) -> Relation:
        """With the radius filled in, if rsdb picked it."""
        return self._stored().definition.relation

    @property
    def thresholds(self) -> Thresholds:
        return self._stored().definition.thresholds

    @property
    def window(self) -> Window | None:
        return self._stored().definition.window

    @property
    def attributes(self) -> list[str]:
        return [attribute.name for attribute in self._stored().definition.attributes]

    @property
    def version(self) -> int:
        """Rises with each update that changes the model's objects or settings."""
        return self._fresh().version

    def _stored(self) -> ModelState:
        return catalog.find(self._session, self.name)

    def _fresh(self) -> ModelState:
        return self._triggers.fresh(self.name)

    @contextmanager
    def _snapshot(self) -> Iterator[ModelState]:
        """The model, fresh, for several reads that must agree."""
        self._fresh()
        with self._session.snapshot():
            yield self._stored()

    def _table(self, state: ModelState) -> tables.Table:
        table = tables.describe(self._session, state.definition.schema, state.definition.table)
        return table or create.table_gone(state.definition)
