"""The commands that read a model's regions."""

from typing import Annotated

import typer

from .base import command
from .options import Location, ModelName, Output


@command("Read")
def regions(
    database: Location,
    model: ModelName,
    output: Output,
    cls: Annotated[str | None, typer.Option("--class", "--cls", metavar="CLASS", help="Only this class.")] = None,
    region: Annotated[str | None, typer.Option(metavar="POS|BND|NEG", help="Only this region.")] = None,
) -> None:
    """Each object's region for each class, with the counts behind it.

    Example: rsdb regions loans.duckdb loans --class true --region BND --format csv
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).regions(cls, region))


@command("Read")
def summary(database: Location, model: ModelName, output: Output) -> None:
    """The size of each class's three regions.

    Example: rsdb summary loans.duckdb loans
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).summary())
