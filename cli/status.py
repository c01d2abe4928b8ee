"""The commands that tell an operator how the models are doing."""

from typing import Annotated, Any, Literal

import pyarrow as pa
import typer

from rsdb.db.sql_text import Sql, render
from rsdb.resources import ROOT
lazy from rsdb.report.status import Status

from .base import command, tell
from .location import Location
from .options import AnyModel, ModelName, Output

Report = Literal["class-overview", "most-uncertain", "conflicting-neighbors"]


@command("Maintain")
def status(database: Location, output: Output, model: AnyModel = None) -> None:
    """Show whether a model is fresh, what it holds, and what may be wrong with it. Nothing is refreshed.

    Example: rsdb status loans.duckdb
    """
    with database.reading(catch_up=False) as db:
        found = [db.model(name).status() for name in (db.models() if model is None else [model])]
        if not found:
            tell("The database has no models.")
        elif output.format in (None, "table") and output.output is None:
            output.write_text(db, "\n\n".join(map(str, found)))
        else:
            output.write(db, db._session.as_relation(pa.Table.from_pylist([*map(_as_row, found)])))


@command("Read")
def query(
    database: Location,
    model: ModelName,
    report: Annotated[Report, typer.Argument(help="The report's name.")],
    output: Output,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most objects to list.")] = 20,
) -> None:
    """Run one of the SQL reports: class-overview, most-uncertain or conflicting-neighbors.

    Example: rsdb query loans.duckdb loans most-uncertain --limit 10
    """
    script = (ROOT / "sql" / "reports" / f"{report.replace('-', '_')}.sql").read_text(encoding="utf-8")
    with database.reading(model) as db:
        db.refresh(model)
        output.write(db, db.sql(render(t"SET VARIABLE model = {model}; SET VARIABLE rows = {limit};\n{Sql(script)}")))


def _as_row(status: Status) -> dict[str, Any]:
    """Return the status as one row. Models differ in their classes, so those become lists and not fields."""
    classes = [{"class": text, "members": members} for text, members in (status.classes or {}).items()]
    thresholds = [{"class": text, "thresholds": own} for text, own in status.class_thresholds.items()]
    return status.to_dict() | {"classes": classes, "class_thresholds": thresholds}
