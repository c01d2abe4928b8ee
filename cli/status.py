"""The commands that tell an operator how the models are doing."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import pyarrow as pa
import typer

from rsdb.db.sql_text import literal
from rsdb.resources import ROOT

from .base import command, tell
from .location import Location
from .options import AnyModel, ModelName, Output

if TYPE_CHECKING:
    from rsdb.report.status import Status

Report = Literal["class-overview", "most-uncertain", "conflicting-neighbors"]


@command("Maintain")
def status(database: Location, output: Output, model: AnyModel = None) -> None:
    """Whether a model is fresh, what it holds, and whether it says anything. Nothing is caught up.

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
        output.write(db, db.sql(f"SET VARIABLE model = {literal(model)}; SET VARIABLE rows = {limit};\n{script}"))


def _as_row(status: Status) -> dict[str, Any]:
    """Models differ in their classes, so these cannot be fields."""
    classes = [{"class": text, "members": members} for text, members in (status.classes or {}).items()]
    return status.to_dict() | {"classes": classes}
