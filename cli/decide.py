"""The Decide section: the commands that judge new rows, and that show how well a model does so."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from duckdb import DuckDBPyRelation

import rsdb
from rsdb import Thresholds

from .base import command, counted, tell
from .location import ModelLocation
from .options import ClassFilter, Output, OutputFile, ReadingFlags, RowsFile, drained, flag, items
from .settings import ThresholdFlags, number
from .shapes import reads_model

MinNeighbors = Annotated[
    int | None, flag(None, "N", "Judge a row on at least N objects, in place of the model's number. 0 never widens.")
]
RuleFormat = Literal["table", "csv", "json", "jsonl", "parquet", "text", "sql"]


@command("Decide")
@reads_model
def predict(model: rsdb.Model, file: RowsFile, reading: ReadingFlags) -> DuckDBPyRelation:
    """Show the regions that rows would be in, with the counts behind them. Nothing is stored.

    Example: rsdb predict loans.duckdb loans applicants.csv
    """
    return model.predict(file, **reading.keywords)


@command("Decide")
def decide(
    location: ModelLocation,
    file: RowsFile,
    reading: ReadingFlags,
    output: Output,
    min_neighbors: MinNeighbors = None,
) -> None:
    """Give each row a class, or a deferral with its reason. Nothing is stored.

    Example: rsdb decide loans.duckdb loans applicants.csv --output decisions.csv
    """
    with location.open_model() as model:
        with output.writer() as writer:
            decisions = model.decide(file, min_neighbors, **reading.keywords)
            writer.write(_readable(output, decisions))
        rows, decided, blind = decisions.aggregate(
            "count(*), count(decision), count(*) FILTER (reason = 'no_evidence')"
        ).fetchall()[0]
    lacking = f", {blind:,} of them for lack of evidence" if blind else ""
    tell(f"Decided {decided:,} of {counted(rows, 'row')}, and deferred {rows - decided:,}{lacking}.")


@command("Decide")
def explain(
    location: ModelLocation,
    reading: ReadingFlags,
    output: Output,
    key: Annotated[str | None, typer.Argument(metavar="KEY", help="An object's key.")] = None,
    row: Annotated[
        str | None, typer.Option(metavar="FILE", callback=drained, help="A file of one row, or - for standard input.")
    ] = None,
    min_neighbors: MinNeighbors = None,
) -> None:
    """Show why an object or a row gets its decision. With --format or --output, list all its neighbours.

    Example: rsdb explain loans.duckdb loans 17
    """
    if (key is None) == (row is None):
        raise typer.BadParameter("Give either a key or --row.")
    with location.open_model() as model:
        found = model.explain(key if row is None else Path(row), min_neighbors, **reading.keywords)
        if output == Output():
            output.write_text(found)
        else:
            output.write(found.neighbors)
            tell(found.headline)


@command("Decide")
def evaluate(location: ModelLocation, output: Output, min_neighbors: MinNeighbors = None) -> None:
    """Show how often decide defers and errs when each object is left out, by class and over all.

    Example: rsdb evaluate loans.duckdb loans
    """
    with location.open_model() as model:
        with output.writer() as writer:
            outcomes = model.evaluate(min_neighbors)
            writer.write(_readable(output, outcomes, "rejected_right", "deferral_low", "deferral_high"))
        deferral, error, low, high, baseline = outcomes.project(
            "deferral, error, error_low, error_high, baseline_error"
        ).fetchall()[-1]
    errs = "" if error is None else f", and errs on {error:.1%} of the rest ({low:.1%} to {high:.1%})"
    tell(f"The model defers {deferral:.1%}{errs}. Always naming the largest class errs on {baseline:.1%}.")


@command("Decide")
def tune(
    location: ModelLocation,
    output: Output,
    max_error: Annotated[str | None, flag(None, "SHARE", "Pick what defers least within this error.")] = None,
    max_class_error: Annotated[str | None, flag(None, "SHARE", "Keep every class's error within this share.")] = None,
    confidence: Annotated[
        str | None, flag(None, "P", "The probability, such as 0.95, with which the bounds must hold for new rows.")
    ] = None,
    apply: Annotated[bool, flag(None, None, "Configure the model with the pick.", "--apply")] = False,
    min_neighbors: MinNeighbors = None,
    radii: Annotated[list[str] | None, flag(None, "R,S", "The radii to try. By default, drawn from the data.")] = None,
    thresholds: Annotated[
        list[str] | None, flag(None, "A,B", 'An alpha and a beta to try; repeat it for more. "" tries none.')
    ] = None,
    sample: Annotated[int, flag(None, "N", "Try at most N objects, each against all the others.")] = 20_000,
) -> None:
    """Try many settings, and show the error, deferral and cost of each. A model with costs picks the cheapest.

    Example: rsdb tune loans.duckdb loans --max-error 0.1 --apply
    """
    bounds = {"max_error": max_error, "max_class_error": max_class_error, "confidence": confidence}
    options: dict[str, Any] = {
        **{name: number(name, text) for name, text in bounds.items() if text is not None},
        "radii": radii and [number("radii", text) for text in items(radii) or ()],
        "thresholds": thresholds and [ThresholdFlags(thresholds=t).applied_to(Thresholds()) for t in thresholds if t],
    }
    with location.open_model(write=apply) as model:
        if apply and max_error is None and max_class_error is None and not model.definition.has_costs:
            raise typer.BadParameter("--apply needs --max-error, --max-class-error or costs, to pick a setting by.")
        own_minimum = model.min_neighbors
        with output.writer() as writer:
            settings = model.tune(apply=apply, min_neighbors=min_neighbors, sample=sample, **options)
            writer.write(_readable(output, settings))
        picks = settings.filter("picked").to_arrow_table().to_pylist()
    for pick in picks:
        names = ("radius", "alpha", "beta", "min_neighbors")
        setting = ", ".join(f"{name} {pick[name]:g}" for name in names if pick[name] is not None)
        errs = "" if pick["error"] is None else f" and errs on {pick['error']:.1%}"
        cost = "" if pick["cost"] is None else f", at a mean cost of {pick['cost']:.4g}"
        is_current = pick["current"] and pick["min_neighbors"] == own_minimum
        state = "The model has it already." if is_current else "Applied." if apply else "Add --apply to use it."
        tell(f"Picked {setting}: it defers {pick['deferral']:.1%}{errs}{cost}. {state}")


@command("Decide")
def rules(
    location: ModelLocation,
    cls: ClassFilter = None,
    kind: Annotated[Literal["certain", "possible"] | None, typer.Option(help="Only rules of this kind.")] = None,
    min_support: Annotated[int, typer.Option(metavar="N", min=1, help="Only rules that hold for N objects.")] = 1,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="Grow at most N rules of each kind; 0 for no limit.")
    ] = 1_000,
    format: Annotated[
        RuleFormat | None, flag("Output", "FORMAT", "table, csv, json, jsonl, parquet; text; or sql for one CASE.")
    ] = None,
    output: OutputFile = None,
) -> None:
    """Find short certain and possible rules, as a table, as text or as a SQL CASE.

    Example: rsdb rules loans.duckdb loans --min-support 20 --format text
    """
    if format is None and output and output.suffix.lower() == ".sql":
        format = "sql"
    with location.open_model() as model:
        if format == "text" or format == "sql":
            text = model.rules(cls, kind, format=format, min_support=min_support, limit=limit or None)
            Output(None, output, location.path).write_text(text)
        else:
            with Output(format, output, location.path).writer() as writer:
                writer.write(model.rules(cls, kind, min_support=min_support, limit=limit or None))


@command("Decide")
def report(
    location: ModelLocation,
    page: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The page to write, or - for standard output.")
    ] = None,
    output: Annotated[Path | None, flag("Output", "FILE", "The same as FILE.", "--output", "-o")] = None,
) -> None:
    """Write one HTML page with the findings, regions, maps, error against deferral, reduct and flips.

    Example: rsdb report loans.duckdb loans loans.html
    """
    if not (file := page or output) or (page and output):
        raise typer.BadParameter("Name one file to write, such as report.html, or - for standard output.")
    with location.open_model() as model:
        model.report(file)
    if str(file) != "-":
        tell(f'Wrote "{file}".')


def _readable(output: Output, table: DuckDBPyRelation, *details: str) -> DuckDBPyRelation:
    """Round the shares of a table that people will read, and drop its details and empty costs. Data stays whole."""
    if output != Output():
        return table
    if "cost" in table.columns and not table.filter("cost IS NOT NULL").limit(1).fetchall():
        details += ("cost", "baseline_cost")
    kinds = {column: str(kind) for column, kind in zip(table.columns, table.types, strict=True)}
    rounded = [column for column, kind in kinds.items() if kind == "DOUBLE" and column not in ("id", "radius")]
    shown = (f"round({c}, 4) AS {c}" if c in rounded else c for c in kinds if c not in details)
    return table.project(", ".join(shown))
