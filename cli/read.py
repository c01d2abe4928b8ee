"""The Read section: the commands that read a model's regions."""

from typing import Annotated, Literal

import typer
from duckdb import DuckDBPyRelation

import rsdb
from rsdb.db.sql_text import Sql, render
from rsdb.resources import ROOT

from .base import command
from .location import Location, ModelLocation
from .options import ClassFilter, Output, flag, values
from .shapes import reads_model

ClassName = Annotated[str, typer.Argument(metavar="CLASS", help="A class; under dominance a union, such as '>=2'.")]
ReportName = Literal["class-overview", "most-uncertain", "conflicting-neighbors"]


@command("Read")
@reads_model
def regions(
    model: rsdb.Model,
    cls: ClassFilter = None,
    region: Annotated[str | None, typer.Option(metavar="POS|BND|NEG", help="Only this region.")] = None,
) -> DuckDBPyRelation:
    """Show each object's region for each class, with the counts behind it.

    Example: rsdb regions loans.duckdb loans --class true --region BND --format csv
    """
    return model.regions(cls, region)


@command("Read")
def summary(location: ModelLocation, output: Output) -> None:
    """Show the size of each class's three regions.

    Example: rsdb summary loans.duckdb loans
    """
    with location.open_model() as model:
        output.write(model.summary(), is_small=True)


@command("Read")
@reads_model
def lower(model: rsdb.Model, cls: ClassName) -> DuckDBPyRelation:
    """List the keys that certainly belong to a class: POS.

    Example: rsdb lower loans.duckdb loans true
    """
    return model.regions(cls, "POS").project("id")


@command("Read")
@reads_model
def upper(model: rsdb.Model, cls: ClassName) -> DuckDBPyRelation:
    """List the keys that possibly belong to a class: POS and BND.

    Example: rsdb upper loans.duckdb loans true
    """
    return model.regions(cls).filter("region <> 'NEG'").project("id")


@command("Read")
@reads_model
def boundary(model: rsdb.Model, cls: ClassName) -> DuckDBPyRelation:
    """List the keys that are undecided for a class: BND.

    Example: rsdb boundary loans.duckdb loans true --output review.csv
    """
    return model.regions(cls, "BND").project("id")


@command("Read")
@reads_model
def dependency(model: rsdb.Model) -> DuckDBPyRelation:
    """Show the share of labelled objects that are in POS of their own class.

    Example: rsdb dependency loans.duckdb loans
    """
    return values(dependency=[model.dependency()])


@command("Read")
@reads_model
def neighbors(
    model: rsdb.Model,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The object's key.")],
) -> DuckDBPyRelation:
    """List the keys in an object's neighbourhood, its own included.

    Example: rsdb neighbors loans.duckdb loans 17
    """
    return values(neighbor=model.neighbors(key))


@command("Read")
@reads_model
def changes(
    model: rsdb.Model,
    since: Annotated[
        int | None, flag(None, "VERSION", "Only after this version. By default, all that are kept.")
    ] = None,
) -> DuckDBPyRelation:
    """List the objects that changed region, version by version.

    Example: rsdb changes loans.duckdb loans --since 1 --format jsonl
    """
    return model.changes(since)


@command("Read")
def models(database: Location, output: Output) -> None:
    """List the database's models, with their settings.

    Example: rsdb models loans.duckdb
    """
    with database.reading(catch_up=False) as db:
        found = [db.model(name).definition for name in db.models()]
    table = values(
        model=[each.name for each in found],
        table=[each.table if each.schema == "main" else f"{each.schema}.{each.table}" for each in found],
        decision=[each.decision.name for each in found],
        relation=[str(each.relation) for each in found],
        thresholds=[str(each.thresholds) for each in found],
        window=[each.window and str(each.window) for each in found],
    )
    output.write(table, is_small=True)


@command("Read")
def query(
    location: ModelLocation,
    report: Annotated[ReportName, typer.Argument(help="The report's name.")],
    output: Output,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most objects to list.")] = 20,
) -> None:
    """Run one of the SQL reports: class-overview, most-uncertain or conflicting-neighbors.

    Example: rsdb query loans.duckdb loans most-uncertain --limit 10
    """
    script = Sql((ROOT / "sql" / "reports" / f"{report.replace('-', '_')}.sql").read_text(encoding="utf-8"))
    with location.reading(location.model) as db:
        db.refresh(location.model)
        output.write(db.sql(render(t"SET VARIABLE model = {location.model}; SET VARIABLE rows = {limit};\n{script}")))
