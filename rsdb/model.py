"""A model: the rough sets of one table, kept current."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from duckdb import DuckDBPyRelation

from rsdb.change import Change
from rsdb.decimals import choice, whole
from rsdb.definition import fitting
from rsdb.errors import Error
from rsdb.maintenance import building, verification, writes
from rsdb.maintenance.triggers import Triggers
from rsdb.maintenance.update import Outcome
from rsdb.relations import Relation
from rsdb.rows import ReadOptions
from rsdb.state import catalog, history, naming, views
from rsdb.state.regions import NAMES
from rsdb.state.store import Store
from rsdb.storage import tables
from rsdb.storage.quoting import Sql, literal
from rsdb.thresholds import Thresholds
from rsdb.window import Window


class Model:
    """A handle that holds only a name: every call reads the model's state from the database.

    *Rows* are a frame, an Arrow table, a DuckDB relation, a list of dicts, a dict of columns or a
    file's path; further keywords say how to read a file. A class is given as its value or its text.
    """

    def __init__(self, triggers: Triggers, name: str) -> None:
        self.name = name
        self._triggers, self._session = triggers, triggers.session

    def __repr__(self) -> str:
        return f"<rsdb.Model {self.name!r}>"

    # Settings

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

    # Writing

    def insert(self, rows: Any, **reading: Any) -> Change:
        with writes.writing(self._triggers, self.name) as writer:
            return writer.insert(rows, ReadOptions(**reading))

    def upsert(self, rows: Any, **reading: Any) -> Change:
        """Update the rows whose keys exist, keeping the columns that `rows` omit; insert the others."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.upsert(rows, ReadOptions(**reading))

    def delete(self, keys: Any) -> Change:
        """Delete rows by key. Unknown keys are ignored; `deleted` tells how many were not."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.delete(keys)

    def move(self, add: Any = (), remove: Any = ()) -> Change:
        """Move objects, by key, into and out of the subset that a boolean decision stands for."""
        with writes.writing(self._triggers, self.name) as writer:
            return writer.move(add, remove)

    def stream(self, rows: Any, **reading: Any) -> DuckDBPyRelation:
        """Insert rows in one commit, and return each one's regions as they stood right after it arrived."""
        with writes.writing(self._triggers, self.name) as writer:
            found = self._session.as_relation(writer.stream(rows, ReadOptions(**reading)))
            return found.project(f"* REPLACE (id::{writer.store.definition.key_type} AS id)")

    def on_change(self, callback: Callable[[Change], object]) -> Callable[[Change], object]:
        """Call back with each `Change` that this connection makes or catches up, after its commit."""
        self._triggers.listeners[self.name.lower()].append(callback)
        return callback

    # Reading

    def regions(self, cls: Any = None, region: str | None = None) -> DuckDBPyRelation:
        """`id, class, region, probability, support, size`, for all objects and classes or for some."""
        store, conditions = self._fresh(), ["true"]
        if cls is not None:
            conditions.append(f"class = {literal(naming.target(store, cls))}")
        if region is not None:
            choice(str(region).upper(), "region", *NAMES)
            conditions.append(f"region = {literal(region.upper())}")
        targets = naming.targets(store)
        where = Sql(" AND ".join(conditions))
        return self._session.relation("reads/regions", regions=store.view("regions"), where=where, targets=targets)

    def lower(self, cls: Any) -> list[Any]:
        """The keys in the class's lower approximation: POS."""
        return self._keys(cls, ["POS"])

    def upper(self, cls: Any) -> list[Any]:
        """The keys in the class's upper approximation: POS and BND."""
        return self._keys(cls, ["POS", "BND"])

    def boundary(self, cls: Any) -> list[Any]:
        return self._keys(cls, ["BND"])

    def summary(self) -> DuckDBPyRelation:
        """`class, members, pos, bnd, neg, accuracy`, for each class."""
        return self._session.relation("tables/select", columns=Sql("*"), source=self._fresh().view("summary"))

    def dependency(self) -> float:
        """The share of labelled objects that are in POS of every class or union that they belong to."""
        store = self._fresh()
        return self._session.rows("reads/dependency", counts=store.table("counts"), targets=store.table("targets"))[0][
            0
        ]

    def neighbors(self, key: Any) -> list[Any]:
        """The keys in an object's neighbourhood, its own included; under dominance, those that dominate it."""
        store = self._fresh()
        keys = writes.key_table(store, self._table(store), [key])
        (text,) = self._session.rows("reads/key_as_text", keys=keys, key_type=store.definition.key_type)[0]
        parts = {"neighbors": views.unguarded(store, "neighbors"), "key": text, "key_type": store.definition.key_type}
        if found := self._session.rows("reads/neighbors", **parts):
            return [neighbor for (neighbor,) in found]
        where = " in its window" if store.definition.window else ""
        raise Error(f'Model "{self.name}" has no object with {store.definition.key.name} {key}{where}. Check the key.')

    def changes(self, since: int | None = None) -> DuckDBPyRelation:
        """The objects that changed region after version `since`; by default, in all versions that are kept."""
        return history.flips(self._fresh(), None if since is None else whole(since, "since", 0))

    # Upkeep

    def verify(self) -> bool:
        """Compare the stored state with a fresh computation: `True`, or an error with the differences."""
        self._fresh()
        with self._session.transaction():  # One snapshot for all its reads.
            store = self._stored()
            verification.verify(store, self._table(store))
        return True

    def rebuild(self, rescale: bool = False) -> Change:
        """Compute the model afresh. `rescale` also fits the scale, bins and a picked radius to today's rows."""
        with self._session.transaction():
            store = self._stored()
            table = self._table(store)
            definition = fitting.retyped(store.definition, table)
            if rescale:
                definition = fitting.rescaled(self._session, table, definition)
            return self._triggers.rebuild(store, table, definition)

    def configure(
        self,
        relation: Relation | None = None,
        thresholds: Thresholds | None = None,
        class_thresholds: Mapping[Any, Thresholds] | None = None,
    ) -> Change:
        """Change settings. New thresholds only relabel; a new relation counts afresh, on the frozen scale."""
        if relation is None:
            self._fresh()
        with self._session.transaction():
            store = self._stored()
            version, definition = store.version, store.definition
            if thresholds is not None:
                definition = replace(definition, thresholds=fitting.instance(thresholds, Thresholds, "thresholds"))
            if relation is not None and relation != definition.relation:
                table, relation = self._table(store), fitting.instance(relation, Relation, "relation")
                definition = fitting.with_relation(self._session, table, fitting.retyped(definition, table), relation)
            if class_thresholds is not None or definition.relation.cones != store.definition.relation.cones:
                given = definition.class_thresholds if class_thresholds is None else class_thresholds
                definition = naming.with_class_thresholds(store, definition, given)
            if definition.relation != store.definition.relation:
                return self._triggers.rebuild(store, self._table(store), definition)
            if definition.to_json() != store.definition.to_json():
                building.relabel(store, definition)
            return self._triggers.change(store, version, Outcome())

    def _stored(self) -> Store:
        return catalog.find(self._session, self.name)

    def _fresh(self) -> Store:
        return self._triggers.fresh(self.name)

    def _table(self, store: Store) -> tables.Table:
        table = tables.describe(self._session, store.definition.schema, store.definition.table)
        return table or fitting.table_gone(store.definition)

    def _keys(self, cls: Any, regions: list[str]) -> list[Any]:
        store = self._fresh()
        parts = {"regions": views.unguarded(store, "regions"), "target": naming.target(store, cls), "wanted": regions}
        return self._session.rows("reads/keys", **parts)[0][0] or []
