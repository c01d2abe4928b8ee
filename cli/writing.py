"""The commands that change a table, and with it its models."""

from contextlib import suppress
from typing import Annotated

import duckdb
import typer

import rsdb
from rsdb.db.sql_text import name
from rsdb.progress import progress
from rsdb.triggers.statement_analysis import may_write

from .base import command, counted, tell
from .keys import read_keys, standard_input
from .location import Location
from .options import ModelName, Output, Reading, RowsFile, drained, flag, items


def tell_change(change: rsdb.Change) -> None:
    counts = {"inserted": change.inserted, "updated": change.updated, "deleted": change.deleted}
    parts = [f"{counted(number, 'row')} {what}" for what, number in counts.items() if number] or ["no row changed"]
    if change.evicted:
        parts.append(f"{change.evicted:,} left the window")
    with suppress(rsdb.Error):  # The model keeps no changes.
        (moved,) = change.flips.aggregate("count(DISTINCT id)").fetchall()[0]
        parts += [f"{counted(moved, 'object')} changed region"] if moved else []
    tell(f'Model "{change.model}", version {change.version}: {", ".join(parts)}.')


@command("Write")
def insert(database: Location, model: ModelName, file: RowsFile, reading: Reading) -> None:
    """Add rows to a model's table: all of them, or none.

    Example: rsdb insert loans.duckdb loans today.csv
    """
    with database.writing() as db:
        with progress("Inserting"):
            change = db.model(model).insert(file, **reading.keywords)
        tell_change(change)


@command("Write")
def upsert(database: Location, model: ModelName, file: RowsFile, reading: Reading) -> None:
    """Update the rows whose keys exist, in the columns that the file has, and add the others.

    Example: rsdb upsert loans.duckdb loans outcomes.csv
    """
    with database.writing() as db:
        with progress("Upserting"):
            change = db.model(model).upsert(file, **reading.keywords)
        tell_change(change)


@command("Write")
def delete(
    database: Location,
    model: ModelName,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="KEY", help="Keys, or - for those on standard input.")
    ] = None,
    where: Annotated[str | None, flag(None, "SQL", "Delete the rows that meet this condition.")] = None,
) -> None:
    """Delete rows from a model's table, by key or by a condition. Unknown keys are ignored.

    Example: rsdb delete loans.duckdb loans 7 8 9
    """
    if bool(keys) == bool(where):
        raise typer.BadParameter("Give either keys or --where.")
    drained(keys)
    with database.writing() as db:
        target = db.model(model)
        if where:
            state = target._stored()
            matches = db.sql(f"FROM {state.source}").set_alias(state.definition.table).filter(where)
            tell_change(target.delete(matches.project(name(state.definition.key.name))))
        else:
            tell_change(target.delete(read_keys(target, keys or [])))


@command("Write")
def move(
    database: Location,
    model: ModelName,
    add: Annotated[list[str] | None, flag(None, "KEYS", "The objects that join the subset, or -.")] = None,
    remove: Annotated[list[str] | None, flag(None, "KEYS", "The objects that leave it, or -.")] = None,
) -> None:
    """Move objects into and out of the subset that a boolean decision stands for.

    Example: rsdb move loans.duckdb loans --add 1,2,3 --remove 4
    """
    joining, leaving = items(add) or [], items(remove) or []
    if not (add or remove) or ("-" in joining and "-" in leaving):
        raise typer.BadParameter("Give --add, --remove or both. Only one of them can be -.")
    drained(joining + leaving)
    with database.writing() as db:
        target = db.model(model)
        tell_change(target.move(read_keys(target, joining), read_keys(target, leaving)))


@command("Write")
def sql(
    database: Location,
    query: Annotated[str, typer.Argument(metavar="SQL", help="Statements, or - for those on standard input.")],
    output: Output,
) -> None:
    """Run any SQL, and print the last statement's result. The models follow each write.

    Example: rsdb sql loans.duckdb "SELECT * FROM loans_summary"
    """
    query = standard_input() if query == "-" else query
    statements = duckdb.extract_statements(query)
    kinds = {statement.type.name for statement in statements}
    only_reads = kinds <= {"SELECT"} and not any(map(may_write, statements))
    opened = database.reading if only_reads else database.creating if "CREATE" in kinds else database.writing
    with opened() as db:
        writer = output.writer(db)
        for model in () if only_reads else db.models():
            db.model(model).on_change(tell_change)
        with progress("Running SQL"):
            result = db.sql(query)
        if db._session.in_transaction:
            raise rsdb.Error("The SQL left a transaction open, so that was rolled back.\nEnd it with COMMIT.")
        if result is not None:
            with writer:
                writer.write(result)
