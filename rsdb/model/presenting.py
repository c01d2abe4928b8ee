"""A model's calls that describe it to people: rules and the report."""

import os
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from duckdb import DuckDBPyRelation

from rsdb.arguments import choice, whole
from rsdb.errors import Error, warn
from rsdb.model.handle import Handle
from rsdb.state import naming

if TYPE_CHECKING:
    from rsdb.model import Model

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
        """Certain rules from the lower approximations and possible ones from the upper, or those of one `kind`.

        The table has `rule, kind, class, condition, support, size, confidence, coverage, uncovered, sql`.
        `format="text"` gives a line for each rule. `format="sql"` gives the certain rules as one `CASE`,
        which is NULL for a row that they defer. The search grows at most `limit` rules of each kind,
        and says so if it stops there.
        """
        from rsdb import rules

        choice(format, "format", "table", "text", "sql")
        if kind is not None:
            choice(kind, "kind", *rules.KINDS)
        if format == "sql" and kind == "possible":
            raise Error("A possible rule decides nothing, so there is no CASE of them. See the table's column sql.")
        kinds = ["certain"] if format == "sql" else [kind] if kind else rules.KINDS
        bounds = whole(min_support, "min_support", 1), None if limit is None else whole(limit, "limit", 1)
        with self._snapshot() as state:
            found = rules.induce(state, None if cls is None else naming.target(state, cls), kinds, *bounds)
        if format != "table":
            return rules.as_text(found) if format == "text" else rules.as_case(found)
        if found.was_cut:
            warn("\n".join(found.notes))
        return self._session.as_relation(rules.as_table(found))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page about the model. A file that exists is replaced whole, or not at all."""
        from rsdb.io.write import opened
        from rsdb.report.page import page

        if not isinstance(path, str | os.PathLike):
            raise Error(f'The path is {path!r}. Name a file, such as "report.html".')
        self._fresh()
        with opened(self._session, path) as destination, self._session.transaction():  # Other calls can join it.
            destination.write(page(cast("Model", self), self._stored()))

    def _repr_html_(self) -> str:
        """For notebooks. A model that cannot be read says why, in place of a traceback."""
        from rsdb.report import facts, render

        try:
            with self._session.turn(), self._snapshot() as state:
                return render("notebook", name=self.name, problem=None, **facts.card(state))
        except Error as error:
            return render("notebook", name=self.name, problem=error)
