"""A model's calls that read its regions."""

from typing import Any

from duckdb import DuckDBPyRelation

from rsdb.arguments import choice, whole
from rsdb.db.sql_text import Sql, literal
from rsdb.errors import Error
from rsdb.model.handle import Handle
from rsdb.state import history, naming, views
from rsdb.state.model_state import ModelState
from rsdb.state.regions import NAMES
from rsdb.triggers import api_writes


class Reading(Handle):
    def regions(self, cls: Any = None, region: str | None = None) -> DuckDBPyRelation:
        """`id, class, region, probability, support, size`, for all objects and classes or for some."""
        state, conditions = self._fresh(), ["true"]
        if cls is not None:
            conditions.append(f'class = {literal(naming.target(state, cls))} COLLATE "binary"')
        if region is not None:
            choice(str(region).upper(), "region", *NAMES)
            conditions.append(f"region = {literal(region.upper())}")
        targets = naming.targets(state)
        where = Sql(" AND ".join(conditions))
        regions = views.guarded(state, "regions")
        return self._session.relation("reads/regions", regions=regions, where=where, targets=targets)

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
        return self._session.relation("tables/select", columns=Sql("*"), source=views.guarded(self._fresh(), "summary"))

    def dependency(self) -> float:
        """The share of labelled objects that are in POS of every class or union that they belong to."""
        state = self._fresh()
        parts = {"counts": state.table("counts"), "targets": state.table("targets")}
        return self._session.rows("reads/dependency", **parts)[0][0]

    def neighbors(self, key: Any) -> list[Any]:
        """The keys in an object's neighbourhood, its own included; under dominance, those that dominate it."""
        state = self._fresh()
        keys = api_writes.key_table(state, self._table(state), [key])
        (text,) = self._session.rows("reads/key_as_text", keys=keys, key_type=state.definition.key_type)[0]
        parts = {"neighbors": views.unguarded(state, "neighbors"), "key": text, "key_type": state.definition.key_type}
        if found := self._session.rows("reads/neighbors", python_type=_python_type(state), **parts):
            return [neighbor for (neighbor,) in found]
        where = " in its window" if state.definition.window else ""
        raise Error(f'Model "{self.name}" has no object with {state.definition.key.name} {key}{where}. Check the key.')

    def changes(self, since: int | None = None) -> DuckDBPyRelation:
        """The objects that changed region after version `since`; by default, in all versions that are kept."""
        return history.flips(self._fresh(), None if since is None else whole(since, "since", 0))

    def _keys(self, cls: Any, regions: list[str]) -> list[Any]:
        state = self._fresh()
        parts = {"regions": views.unguarded(state, "regions"), "target": naming.target(state, cls), "wanted": regions}
        return self._session.rows("reads/keys", python_type=_python_type(state), **parts)[0][0] or []


def _python_type(state: ModelState) -> Sql:
    """The type in which keys are returned: text where a Python value would not name the same row again."""
    kind = state.definition.key_type
    return Sql("VARCHAR") if kind.endswith("_NS") or kind == "TIME WITH TIME ZONE" else kind
