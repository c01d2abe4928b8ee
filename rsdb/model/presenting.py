"""A model's calls that describe it to people: rules and the report."""

import os
from typing import Any, Literal, cast, overload

from duckdb import DuckDBPyRelation

from rsdb.arguments import choice
from rsdb.errors import Error, warn
from rsdb.model.handle import Handle
from rsdb.state import naming
lazy from rsdb.io import destination
lazy from rsdb.model import Model
lazy from rsdb.report import page
lazy from rsdb.rules import as_case, as_table, as_text, induce

RULE_LIMIT = 1_000


class Presenting(Handle):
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
        with self._snapshot() as state:
            found = induce(state, None if cls is None else naming.target(state, cls), kind, min_support, limit)
        if format != "table":
            return as_text(found) if format == "text" else as_case(found)
        if found.hit_limit:
            warn("\n".join(found.notes))
        return self._session.as_relation(as_table(found))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the model, with its findings, regions, errors and reduct.

        Args:
            path: The file to write, or `"-"` for standard output. An existing file is replaced whole, or not at all.
        """
        if not isinstance(path, str | os.PathLike):
            raise Error(f'The path is {path!r}. Name a file, such as "report.html".')
        model = cast(Model, self)
        self._fresh()
        databases = self._session.rows(t"SELECT path FROM duckdb_databases() WHERE path IS NOT NULL")
        file = destination.checked(path, [database for (database,) in databases])
        with destination.opened(file) as output, self._session.transaction():  # All the calls see one snapshot.
            findings, dependency = model.status().findings, model.dependency()
            output.write(
                page.page(
                    self._stored(), findings=findings, dependency=dependency, reduct=model.reduct, tune=model.tune
                )
            )

    def _repr_html_(self) -> str:
        """Return the model's card for a notebook. If the model cannot be read, the card says why."""
        try:
            with self._session.turn(), self._snapshot() as state:
                return page.card(state)
        except Error as error:
            return page.failed_card(self.name, error)
