"""A model's calls for reducts."""

from collections.abc import Iterable
from typing import Self

from duckdb import DuckDBPyRelation

from rsdb.arguments import Number
from rsdb.maintenance import building
from rsdb.model.handle import Handle
from rsdb.state import catalog
lazy from rsdb.reducts import tracking
lazy from rsdb.reducts.query import ReductQuery

type Names = Iterable[str] | None


class Reducing(Handle):
    def reduct(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), max_attributes: int | None = None
    ) -> list[str]:
        """Find a sufficient set of attributes from which none can be removed, and return it in the order added.

        If a reduct is tracked with the same settings, that one is returned without a search.

        Args:
            measure: What the attributes must preserve. "dependency" keeps the certain objects certain, and
                "entropy" keeps apart the pairs of objects that the model tells apart.
            loss: The share of those objects or pairs that may be lost, from 0 to 1.
            include: Attributes that must stay.
            max_attributes: The most attributes to return. If that cuts the reduct short, a warning says so.

        >>> db = rsdb.connect()
        >>> _ = db.load("t", {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [5, 5, 7, 7], "y": [0, 1, 1, 0]})
        >>> model = db.create_model("t", "y", relation=rsdb.Equivalence())
        >>> model.reduct()
        ['a', 'b']
        >>> model.all_reducts()
        [['a', 'b'], ['b', 'c']]
        >>> model.core()
        ['b']
        """
        return ReductQuery(self._fresh(), measure, loss, include).reduct(max_attributes)

    def explain_reduct(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), max_attributes: int | None = None
    ) -> DuckDBPyRelation:
        """Return one row for each attribute that `reduct` adds. The parameters are those of `reduct`.

        The columns are `rank, attribute, gain, lost, dependency, entropy, core, sufficient`.
        """
        return ReductQuery(self._fresh(), measure, loss, include).explain(max_attributes)

    def core(self, measure: str = "dependency", loss: Number = 0) -> list[str]:
        """Return, in column order, each attribute without which all the others together are not sufficient.

        `measure` and `loss` are as in `reduct`.
        """
        return ReductQuery(self._fresh(), measure, loss).core()

    def all_reducts(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), limit: int = 1000
    ) -> list[list[str]]:
        """Return every reduct, smallest first. `measure`, `loss` and `include` are as in `reduct`.

        The list is never cut short. More than `limit` reducts, or a search that takes too long, is an error.
        """
        return ReductQuery(self._fresh(), measure, loss, include).all_reducts(limit)

    def track_reduct(self, measure: str = "dependency", loss: Number = 0, include: Names = ()) -> list[str]:
        """Keep a reduct current through every change, in the view `<model>_reduct`, and return it.

        The parameters are those of `reduct`. A model tracks one reduct, so other settings replace the old ones.

        >>> db = rsdb.connect()
        >>> _ = db.load("t", {"id": [1, 2], "a": [0, 1], "b": [0, 0], "y": [0, 1]})
        >>> model = db.create_model("t", "y", relation=rsdb.Equivalence())
        >>> model.track_reduct()
        ['a']
        >>> _ = model.insert([{"id": 3, "a": 0, "b": 1, "y": 1}])
        >>> model.reduct()
        ['a', 'b']
        """
        return ReductQuery(self._fresh(), measure, loss, include).track()

    def untrack_reduct(self) -> None:
        """Stop tracking a reduct. Nothing happens if none is tracked."""
        if self._stored().totals.reduct:
            self._session.require_writable()
            self._session.atomically(lambda: tracking.stop(self._stored()))

    def reduced(
        self,
        name: str,
        measure: str = "dependency",
        loss: Number = 0,
        include: Names = (),
        max_attributes: int | None = None,
    ) -> Self:
        """Create and return a model called `name` on the attributes of this one's current reduct.

        It has the same table, scale and other settings. The remaining parameters are those of `reduct`.
        """
        self._session.require_writable()
        definition = ReductQuery(self._fresh(), measure, loss, include).reduced_definition(name, max_attributes)
        with self._session.transaction():
            state = catalog.add(self._session, definition)
            building.build(state, self._table(state), definition)
        return type(self)(self._triggers, name)
