"""A model: the rough sets of one table, kept current. This file only documents the calls and passes them on."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self, Unpack, overload

from duckdb import DuckDBPyRelation

from rsdb.arguments import Number, choice, whole
from rsdb.change import Change
from rsdb.db.session import public
from rsdb.errors import Error, warn
from rsdb.relations import Relation
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window
from rsdb.state import naming, queries
from rsdb.state.model_state import ModelState
from rsdb.triggers.maintainer import Maintainer, one_model
lazy from rsdb.decisions import answers, evaluation, explanation, picking, tuning
lazy from rsdb.io import ReadingOptions, ReadOptions, destination
lazy from rsdb.maintenance import candidates, verify
lazy from rsdb.reducts import tracking
lazy from rsdb.reducts.query import ReductQuery
lazy from rsdb.report import measuring, page
lazy from rsdb.report.status import Status
lazy from rsdb.rules import as_case, as_table, as_text, induce
lazy from rsdb.settings.policy import Policy
lazy from rsdb.state import changes
lazy from rsdb.triggers import model_changes
lazy from rsdb.triggers.api_writes import Writer, write

type Names = Iterable[str] | None

RULE_LIMIT = 1_000


class Model:
    """A handle on the model of a name, as `Database.create_model` and `Database.model` return it.

    *Rows* are a frame, an Arrow table, a DuckDB relation, a list of dicts, a dict of columns or a file's
    path. Their columns match by name. A class is given as its value or as its text.
    """

    def __init__(self, maintainer: Maintainer, name: str) -> None:
        self.name = name
        self._maintainer, self._session = maintainer, maintainer.session

    def __repr__(self) -> str:
        return f"<rsdb.Model {self.name!r}>"

    # Settings

    @property
    @public
    def definition(self) -> Definition:
        """All the stored settings, including those that rsdb picked or fitted."""
        return self._maintainer.stored_state(self.name).definition

    @property
    def relation(self) -> Relation:
        """The relation, with the radius filled in if rsdb picked it."""
        return self.definition.relation

    @property
    def thresholds(self) -> Thresholds:
        """The thresholds of the positive class if there is one, and otherwise of all classes."""
        return self.definition.thresholds

    @property
    def positive(self) -> str | None:
        """The class that the thresholds are for, as text. If it is None, every class gets them."""
        return self.definition.positive

    @property
    def min_neighbors(self) -> int | None:
        """The fewest labelled objects on which `decide` judges a row."""
        return self.definition.min_neighbors

    @property
    def window(self) -> Window | None:
        """The window, if only the latest rows are objects."""
        return self.definition.window

    @property
    def attributes(self) -> list[str]:
        """The names of the attributes, in the table's order."""
        return [attribute.name for attribute in self.definition.attributes]

    @property
    @public
    def version(self) -> int:
        """A number that rises with each update that changes the model's objects or settings."""
        with self._reading() as state:
            return state.version

    # Writing

    @public
    def insert(self, rows: Any, **reading: Unpack[ReadingOptions]) -> Change:
        """Insert rows into the model's table, and update every model on it in the same transaction.

        Args:
            rows: The new rows. Each needs every attribute, and is unlabelled if it has no decision.
            **reading: How to read a file.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "rain"], "play": [True, False]})
        >>> model = db.create_model("days", decision="play")
        >>> change = model.insert([{"sky": "sun", "play": False}])
        >>> change.inserted, change.flips.project("id, class, old_region, new_region").fetchall()
        (1, [(1, 'false', 'NEG', 'BND'), (1, 'true', 'POS', 'BND')])
        """
        return write(self._maintainer, self.name, Writer.insert, rows, ReadOptions(**reading))

    @public
    def update(self, rows: Any, **reading: Unpack[ReadingOptions]) -> Change:
        """Change the rows whose keys exist, and ignore the others. `updated` tells how many were found.

        Args:
            rows: Each has the key and the columns to change, such as a label that has arrived late.
            **reading: How to read a file.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "rain"], "play": [True, None]})
        >>> db.create_model("days", decision="play").update([{"id": 2, "play": False}, {"id": 9, "play": True}]).updated
        1
        """
        return write(self._maintainer, self.name, Writer.update, rows, ReadOptions(**reading))

    @public
    def upsert(self, rows: Any, **reading: Unpack[ReadingOptions]) -> Change:
        """Change the rows whose keys exist, and insert the others.

        Args:
            rows: A row whose key exists keeps the columns that it omits. A new one needs every attribute.
            **reading: How to read a file.
        """
        return write(self._maintainer, self.name, Writer.upsert, rows, ReadOptions(**reading))

    @public
    def delete(self, keys: Any) -> Change:
        """Delete rows from the model's table. Unknown keys are ignored, and `deleted` tells how many were found.

        Args:
            keys: One key, a list of them, or a frame or relation that has the key column.
        """
        return write(self._maintainer, self.name, Writer.delete, keys)

    @public
    def move(self, add: Any = (), remove: Any = ()) -> Change:
        """Move objects into and out of the subset that a boolean decision stands for.

        Args:
            add: The keys whose decision becomes true.
            remove: The keys whose decision becomes false.
        """
        return write(self._maintainer, self.name, Writer.move, add, remove)

    @public
    def stream(self, rows: Any, **reading: Unpack[ReadingOptions]) -> DuckDBPyRelation:
        """Insert rows in one commit, and return each one's regions as they stood right after it arrived.

        Args:
            rows: The new rows, in the order of their arrival.
            **reading: How to read a file.
        """
        found = write(self._maintainer, self.name, Writer.stream, rows, ReadOptions(**reading))
        key_type = self.definition.key_type  # Read after the commit, which also spares the next call a scan.
        return self._session.as_relation(found, id=key_type)

    @public
    def on_change(self, callback: Callable[[Change], object]) -> Callable[[Change], object]:
        """Call `callback` with each `Change` that this database makes or catches up, after its commit.

        If a callback raises, the write stays and the other callbacks run. Then the exception is passed on.
        """
        if not callable(callback):
            raise Error(f"The callback is {callback!r}. Give a function that takes a Change.")
        self._maintainer.updates.listeners[self._maintainer.stored_state(self.name).id].append(callback)
        return callback

    # Reading

    @public
    def regions(self, cls: Any = None, region: str | None = None) -> DuckDBPyRelation:
        """Return `id, class, region, probability, support, size` for each object and class.

        Outside a transaction the result is live: each fetch shows the model as it is then.

        Args:
            cls: Only this class, or under dominance this union.
            region: Only "POS", "BND" or "NEG".

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "rain", "rain"], "play": [True, True, False]})
        >>> db.create_model("days", decision="play").regions(True, "BND").fetchall()
        [(2, 'true', 'BND', 0.5, 1, 2), (3, 'true', 'BND', 0.5, 1, 2)]
        """
        with self._reading() as state:
            return queries.regions(state, cls, region)

    @public
    def lower(self, cls: Any) -> list[Any]:
        """Return the sorted keys in the lower approximation of the class `cls`, which is its POS."""
        with self._reading() as state:
            return queries.keys_in(state, cls, "POS")

    @public
    def upper(self, cls: Any) -> list[Any]:
        """Return the sorted keys in the upper approximation of the class `cls`, which is its POS and BND."""
        with self._reading() as state:
            return queries.keys_in(state, cls, "POS", "BND")

    @public
    def boundary(self, cls: Any) -> list[Any]:
        """Return the sorted keys in the BND of the class `cls`."""
        with self._reading() as state:
            return queries.keys_in(state, cls, "BND")

    @public
    def summary(self) -> DuckDBPyRelation:
        """Return `class, members, pos, bnd, neg, accuracy` for each class.

        >>> db = rsdb.connect()
        >>> _ = db.load("days", {"sky": ["sun", "rain", "rain"], "play": [True, True, False]})
        >>> db.create_model("days", decision="play").summary().fetchall()
        [('false', 1, 0, 2, 1, 0.0), ('true', 2, 1, 2, 0, 0.333...)]
        """
        with self._reading() as state:
            return queries.summary(state)

    @public
    def dependency(self) -> float:
        """Return the share of labelled objects that are in POS of every class or union that they belong to."""
        with self._reading() as state:
            return queries.dependency(state)

    @public
    def neighbors(self, key: Any) -> list[Any]:
        """Return the sorted keys in the neighbourhood of the object with that `key`, its own included.

        Under dominance, they are the keys of the objects that dominate it.
        """
        with self._reading() as state:
            return queries.neighbor_keys(state, self._maintainer.table(state), key)

    @public
    def changes(self, since: int | None = None) -> DuckDBPyRelation:
        """Return `version, changed_at, id, class, old_region, new_region` for each object that changed region.

        Args:
            since: Only the versions after this one. By default, all that are kept.
        """
        with self._reading() as state:
            return changes.read(state, None if since is None else whole(since, "since", 0))

    # Reducts

    @public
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
        with self._reading() as state:
            return ReductQuery(state, measure, loss, include).reduct(max_attributes)

    @public
    def explain_reduct(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), max_attributes: int | None = None
    ) -> DuckDBPyRelation:
        """Return one row for each attribute that `reduct` adds. The parameters are those of `reduct`.

        The columns are `rank, attribute, gain, lost, dependency, entropy, core, sufficient`.
        """
        with self._reading() as state:
            return ReductQuery(state, measure, loss, include).explain(max_attributes)

    @public
    def core(self, measure: str = "dependency", loss: Number = 0) -> list[str]:
        """Return, in column order, each attribute without which all the others together are not sufficient.

        `measure` and `loss` are as in `reduct`.
        """
        with self._reading() as state:
            return ReductQuery(state, measure, loss).core()

    @public
    def all_reducts(
        self, measure: str = "dependency", loss: Number = 0, include: Names = (), limit: int = 1000
    ) -> list[list[str]]:
        """Return every reduct, smallest first. `measure`, `loss` and `include` are as in `reduct`.

        The list is never cut short. More than `limit` reducts, or a search that takes too long, is an error.
        """
        with self._reading() as state:
            return ReductQuery(state, measure, loss, include).all_reducts(limit)

    @public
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
        with self._reading() as state:
            query = ReductQuery(state, measure, loss, include)
            if query.is_tracked:
                return query.reduct(None)
        return model_changes.change(self._maintainer, self.name, query.track)

    @public
    def untrack_reduct(self) -> None:
        """Stop tracking a reduct. Nothing happens if none is tracked."""
        if self._maintainer.stored_state(self.name).totals.reduct:
            model_changes.change(self._maintainer, self.name, tracking.stop)

    @public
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
        with self._reading() as state:
            definition = ReductQuery(state, measure, loss, include).reduced_definition(name, max_attributes)
        return type(self)(self._maintainer, model_changes.add(self._maintainer, definition))

    # Deciding

    @public
    def predict(self, rows: Any, **reading: Unpack[ReadingOptions]) -> DuckDBPyRelation:
        """Return the regions that rows would be in as unlabelled objects, in the columns of `regions`.

        Args:
            rows: Rows in any form that `insert` takes. They are not stored.
            **reading: How to read a file.
        """
        with self._reading() as state:
            return answers.predict(
                state, candidates.read(state, self._maintainer.table(state), rows, ReadOptions(**reading))
            )

    @public
    def decide(
        self, rows: Any, min_neighbors: int | None = None, *, details: bool = False, **reading: Unpack[ReadingOptions]
    ) -> DuckDBPyRelation:
        """Return `id, decision, probability, size, reason, widened` for each row. A NULL decision is a deferral.

        Args:
            rows: Rows in any form that `insert` takes. They are not stored.
            min_neighbors: Overrides the model's setting. A row with fewer labelled neighbours is judged on so many
                nearest objects, if the relation measures distance. 0 gives the plain rough-set answer.
            details: Add the columns `likeliest`, the most probable class, and `supports`, a map from each class to
                its number of objects among those that the row was judged on.
            **reading: How to read a file.

        >>> db = rsdb.connect()
        >>> _ = db.load("t", {"x": list(range(100)), "high": [x >= 50 for x in range(100)]})
        >>> model = db.create_model("t", "high", attributes=["x"], thresholds=rsdb.Thresholds(0.9, 0.1))
        >>> model.decide({"x": [5, 50, 5_000]}).project("decision, reason").fetchall()
        [('false', 'decided'), (None, 'conflict'), (None, 'no_evidence')]
        """
        with self._reading() as state:
            given = candidates.read(state, self._maintainer.table(state), rows, ReadOptions(**reading))
            return answers.decide(state, given, min_neighbors, details)

    @public
    def explain(
        self, key_or_row: Any, min_neighbors: int | None = None, **reading: Unpack[ReadingOptions]
    ) -> explanation.Explanation:
        """Return what `decide` says of one row, with the neighbours and counts behind it.

        Args:
            key_or_row: An object's key, or one row. Text is a key, so a file must be given as a `Path`.
            min_neighbors: Overrides the model's setting, as for `decide`.
            **reading: How to read a file.
        """
        with self._reading() as state:
            point, is_labelled = candidates.one(
                state, self._maintainer.table(state), key_or_row, ReadOptions(**reading)
            )
            return explanation.explain(state, point, min_neighbors, is_labelled)

    @public
    def evaluate(self, min_neighbors: int | None = None) -> DuckDBPyRelation:
        """Decide each labelled object from all the others, and return the outcomes for each class and for all.

        Args:
            min_neighbors: Overrides the model's setting, as for `decide`.
        """
        with self._reading() as state:
            return self._session.as_relation(evaluation.evaluate(state, min_neighbors))

    @public
    def tune(
        self,
        max_error: float | None = None,
        apply: bool = False,
        *,
        max_class_error: float | None = None,
        confidence: float | None = None,
        min_neighbors: int | None = None,
        radii: Iterable[float] | None = None,
        thresholds: Iterable[Thresholds] | None = None,
        sample: int | None = 20_000,
    ) -> DuckDBPyRelation:
        """Evaluate many settings, and return a row for each with its error, deferral and cost.

        Thresholds that came from costs are never replaced, and the cheapest setting is `picked`. Without costs, the
        pick is the setting that defers least within the bounds.

        Args:
            max_error: The greatest share of wrong decisions.
            apply: Configure the model with the pick.
            max_class_error: The greatest share of wrong decisions among the members of any one class.
            confidence: The probability, such as 0.95, with which the bounds must hold for new rows.
            min_neighbors: The one value to try. The default is the model's own, and with costs several more.
            radii: The radii to try. By default they are drawn from the data.
            thresholds: The thresholds to try. The default is ten with `beta = 1 - alpha`, and with costs none.
            sample: The number of objects to try, each against all the others. None tries all.

        >>> db = rsdb.connect()
        >>> _ = db.load("loans", rsdb.datasets.loans(500))
        >>> model = db.create_model("loans", "defaulted")
        >>> model.tune(max_error=0.1, apply=True).filter("picked").project("error <= 0.1").fetchall()
        [(True,)]
        """
        bounds = picking.Bounds.of(max_error, max_class_error, confidence)
        with self._reading() as state:
            picks = bool(bounds) or state.definition.has_costs
            if apply and not picks:
                raise Error("There is no setting to apply, because none was picked. Give max_error (--max-error) too.")
            tried = tuning.tune(state, min_neighbors, sample, radii, thresholds)
        picked = picking.pick(tried.settings, state.definition, bounds) if picks else None
        if picked and apply:
            model_changes.configure(
                self._maintainer, self.name, picked.definition.relation, picked.policy(state.definition), repick=False
            )
        table = self._session.as_relation(tried.table(picked))
        return table.project("* REPLACE (current::BOOLEAN AS current, picked::BOOLEAN AS picked)")

    # Rules and the report

    @overload
    def rules(
        self,
        cls: Any = ...,
        kind: str | None = ...,
        *,
        format: Literal["table"] = ...,
        min_support: int = ...,
        limit: int | None = ...,
    ) -> DuckDBPyRelation: ...

    @overload
    def rules(
        self,
        cls: Any = ...,
        kind: str | None = ...,
        *,
        format: Literal["text", "sql"],
        min_support: int = ...,
        limit: int | None = ...,
    ) -> str: ...

    @public
    def rules(
        self,
        cls: Any = None,
        kind: str | None = None,
        *,
        format: str = "table",
        min_support: int = 1,
        limit: int | None = RULE_LIMIT,
    ) -> DuckDBPyRelation | str:
        """Find short IF-THEN rules: certain ones for the lower approximations, and possible ones for the upper.

        Args:
            cls: The class or union to find rules for. By default, all of them.
            kind: `"certain"` or `"possible"`. By default, both.
            format: `"table"` gives `rule, kind, class, condition, support, size, confidence, coverage, uncovered,
                sql`. `"text"` gives a line for each rule. `"sql"` gives the certain rules as one `CASE`
                expression, which is NULL for a row that they do not decide.
            min_support: The least number of its class's members that a rule must match.
            limit: The most rules of each kind to grow, or None for no limit. A search that stops there says so.

        >>> db = rsdb.connect()
        >>> db.load("days", {"sky": ["sun", "sun", "rain"], "play": ["yes", "yes", "no"]})
        3
        >>> print(db.create_model("days", decision="play").rules(format="text"))
        1. IF sky = rain THEN play = no  (support 1, confidence 100%, coverage 100%)
        2. IF sky = sun THEN play = yes  (support 2, confidence 100%, coverage 100%)
        """
        choice(format, "format", "table", "text", "sql")
        if format == "sql" and kind == "possible":
            raise Error("A possible rule decides nothing, so there is no CASE of them. See the table's column sql.")
        if format == "sql" and kind is None:
            kind = "certain"
        with self._reading() as state:
            found = induce(state, None if cls is None else naming.target(state, cls), kind, min_support, limit)
        if format != "table":
            return as_text(found) if format == "text" else as_case(found)
        if found.hit_limit:
            warn("\n".join(found.notes))
        return self._session.as_relation(as_table(found))

    @public
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the model, with its findings, regions, errors and reduct.

        Args:
            path: The file to write, or `"-"` for standard output. An existing file is replaced whole, or not at all.
        """
        if not isinstance(path, str | os.PathLike):
            raise Error(f'The path is {path!r}. Name a file, such as "report.html".')
        databases = self._session.rows(t"SELECT path FROM duckdb_databases() WHERE path IS NOT NULL")
        file = destination.checked(path, [database for (database,) in databases])
        with self._reading() as state, destination.opened(file) as output:
            findings, dependency = self.status().findings, queries.dependency(state)
            output.write(page.page(state, findings=findings, dependency=dependency, reduct=self.reduct, tune=self.tune))

    def _repr_html_(self) -> str:
        """Return the model's card for a notebook. If the model cannot be read, the card says why."""
        try:
            return self._card()
        except Error as error:
            return page.failed_card(self.name, error)

    # Upkeep

    @public
    def status(self) -> Status:
        """Return the model's settings, whether it is fresh, and what may be wrong with it. Nothing is written."""
        return measuring.measure_status(self._maintainer.stored_state(self.name))

    @public
    def verify(self) -> bool:
        """Compare the stored state with a fresh computation. Return True, or raise an error with the differences."""
        with self._reading():
            self._maintainer.memo.forget()  # What is stored is checked, and not what is remembered of it.
        with self._reading() as state:
            verify.verify(state, self._maintainer.table(state))
        return True

    @public
    def rebuild(self, rescale: bool = False) -> Change:
        """Compute the model afresh.

        Args:
            rescale: Also fit the scale, the bins and a picked radius to today's rows.
        """
        return model_changes.rebuild(self._maintainer, self.name, rescale)

    @public
    def configure(
        self,
        relation: Relation | None = None,
        thresholds: Thresholds | None = None,
        class_thresholds: Mapping[Any, Thresholds] | None = None,
        *,
        positive: Any = None,
        min_neighbors: int | str | None = None,
    ) -> Change:
        """Change the settings that are given. A new relation counts afresh on the same scale; all else only relabels.

        Args:
            relation: The new relation.
            thresholds: The new thresholds.
            class_thresholds: Thresholds for single classes, which replace all earlier ones.
            positive: The one of two classes that `thresholds` are for, or "" for none.
            min_neighbors: The fewest labelled objects on which `decide` judges a row, or "auto" for the default.
                Unless a number was ever given, every call picks the default again.

        >>> db = rsdb.connect()
        >>> _ = db.load("loans", rsdb.datasets.loans(500))
        >>> model = db.create_model("loans", "defaulted")
        >>> _ = model.configure(thresholds=rsdb.Thresholds(0.8, 0.05))
        >>> model.positive, model.min_neighbors
        ('true', 40)
        """
        policy = Policy(
            thresholds=thresholds, class_thresholds=class_thresholds, positive=positive, min_neighbors=min_neighbors
        )
        return model_changes.configure(self._maintainer, self.name, relation, policy, repick=True)

    @public
    def _card(self) -> str:
        with self._reading() as state:
            return page.card(state)

    @contextmanager
    def _reading(self) -> Iterator[ModelState]:
        with self._maintainer.before_read(one_model(self.name)):
            yield self._maintainer.fresh_state(self.name)
