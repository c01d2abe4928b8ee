"""The commands that read a model's regions."""

from typing import Annotated

import typer

from .base import command
from .location import Location
from .options import ModelName, Output, flag

ClassName = Annotated[str, typer.Argument(metavar="CLASS", help="A class; under dominance a union, such as '>=2'.")]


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


@command("Read")
def lower(database: Location, model: ModelName, cls: ClassName, output: Output) -> None:
    """The keys that certainly belong to a class: POS.

    Example: rsdb lower loans.duckdb loans true
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).regions(cls, "POS").project("id"))


@command("Read")
def upper(database: Location, model: ModelName, cls: ClassName, output: Output) -> None:
    """The keys that possibly belong to a class: POS and BND.

    Example: rsdb upper loans.duckdb loans true
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).regions(cls).filter("region <> 'NEG'").project("id"))


@command("Read")
def boundary(database: Location, model: ModelName, cls: ClassName, output: Output) -> None:
    """The keys that are undecided for a class: BND.

    Example: rsdb boundary loans.duckdb loans true --output review.csv
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).regions(cls, "BND").project("id"))


@command("Read")
def dependency(database: Location, model: ModelName, output: Output) -> None:
    """The share of labelled objects that are in POS of their own class.

    Example: rsdb dependency loans.duckdb loans
    """
    with database.reading(model) as db:
        output.write_columns(db, dependency=[db.model(model).dependency()])


@command("Read")
def neighbors(
    database: Location,
    model: ModelName,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The object's key.")],
    output: Output,
) -> None:
    """The keys in an object's neighbourhood, its own included.

    Example: rsdb neighbors loans.duckdb loans 17
    """
    with database.reading(model) as db:
        output.write_columns(db, neighbor=db.model(model).neighbors(key))


@command("Read")
def changes(
    database: Location,
    model: ModelName,
    output: Output,
    since: Annotated[
        int | None, flag(None, "VERSION", "Only after this version. By default, all that are kept.")
    ] = None,
) -> None:
    """The objects that changed region, version by version.

    Example: rsdb changes loans.duckdb loans --since 1 --format jsonl
    """
    with database.reading(model) as db:
        output.write(db, db.model(model).changes(since))


@command("Read")
def models(database: Location, output: Output) -> None:
    """The database's models, with their settings.

    Example: rsdb models loans.duckdb
    """
    with database.reading(catch_up=False) as db:
        found = [db.model(name)._stored().definition for name in db.models()]
        output.write_columns(
            db,
            model=[each.name for each in found],
            table=[each.table if each.schema == "main" else f"{each.schema}.{each.table}" for each in found],
            decision=[each.decision.name for each in found],
            relation=[str(each.relation) for each in found],
            thresholds=[str(each.thresholds) for each in found],
            window=[each.window and str(each.window) for each in found],
        )
