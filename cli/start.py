"""The Start section: the commands that make tables and models."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal
lazy import tempfile

import typer

import rsdb

from .base import command, counted, tell
from .location import Location
from .options import Output, ReadingFlags, RowsFile, drained, flag, items
from .settings import MISSING_RULES, DecisionFlags, RelationFlags, ThresholdFlags, WindowFlags, mapping, number_or_text

TableName = Annotated[str, typer.Argument(metavar="TABLE", help="The table's name.")]
_COLUMNS, _STORAGE = "Columns", "Storage"


@command("Start")
def demo(
    path: Annotated[Path | None, typer.Argument(metavar="DB", help="Keep the result in this new file.")] = None,
    rows: Annotated[int, typer.Option(metavar="N", min=100, help="The number of loans.")] = 5_000,
) -> None:
    """Watch regions follow INSERT and DELETE on a generated table of loans.

    Example: rsdb demo
    """
    if path and path.expanduser().exists():
        raise rsdb.Error(f'"{path}" exists, and the demo writes only to a new file.\nName another, or none.')
    with tempfile.TemporaryDirectory() as folder, Location(path or Path(folder, "demo.duckdb")).creating() as db:
        _run_demo(db, rows)
    if path:
        tell(f"\nGo on with: rsdb regions {path} loans --class true --region BND")
    else:
        tell("\nTo keep the database: rsdb demo loans.duckdb\nFor your own data: rsdb create --help")


def _run_demo(db: rsdb.Database, rows: int) -> None:
    def show(caption: str, query: str) -> None:
        print(f"\n{caption}\n")
        Output().write(db.sql(query))

    def write(caption: str, statement: str) -> None:
        print(f"\n{caption}\n\n    {statement}")
        version = model.version
        db.execute(statement)
        flips = f"loans_changes JOIN loans_regions USING (id, class) WHERE class = 'true' AND version > {version}"
        moved = db.execute(f"SELECT count(*) FROM {flips}")[0][0]
        show(
            f"In the same transaction, {counted(moved, 'other loan')} changed region for class true. The first:",
            "SELECT id, old_region, new_region, support AS defaults, size AS neighbours "
            f"FROM {flips} ORDER BY id LIMIT 5",
        )

    summary = "SELECT * REPLACE (round(accuracy, 3) AS accuracy) FROM loans_summary"
    arrivals = rows // 50
    db.load("loans", rsdb.datasets.loans(rows))
    db.load("arrivals", rsdb.datasets.loans(arrivals, seed=1, first_id=rows + 1))
    show(f"1. A DuckDB table of {rows:,} generated loans.", "FROM loans ORDER BY id LIMIT 3")

    model = db.create_model("loans", decision="defaulted", thresholds=rsdb.Thresholds(0.8, 0.2))
    show(
        f"2. A model on it, with {model.relation}.\n"
        "   A loan is in POS of a class when at least 80% of its neighbours are in that class,\n"
        "   in NEG when at most 20% are, and otherwise in BND: a case for a person.",
        summary,
    )
    write(f"3. {arrivals:,} loans arrive, by plain SQL.", "INSERT INTO loans SELECT * FROM arrivals")
    write(f"4. The oldest {arrivals:,} are deleted.", f"DELETE FROM loans WHERE id <= {arrivals}")
    show("5. The views are current, for any DuckDB client.", summary)
    model.verify()
    print("\n6. Verified: the maintained regions equal a fresh computation.")


@command("Start")
def load(
    database: Location,
    table: TableName,
    file: RowsFile,
    reading: ReadingFlags,
    key: Annotated[
        str | None, flag(None, "COLUMN", "The primary key, by default id. A new name numbers the rows.")
    ] = None,
) -> None:
    """Make a table of a file, and the database if there is none.

    Example: rsdb load loans.duckdb loans loans.csv
    """
    with database.creating() as db:
        size = db.load(table, file, key, **reading.keywords)
    tell(f'Loaded {counted(size, "row")} into table "{table}".')


@dataclass(frozen=True)
class ModelFlags:
    """The keywords of `create_model` that no later command changes."""

    decision: Annotated[str, flag(None, "COLUMN", "The column that holds the class.")]
    name: Annotated[str | None, flag(None, "MODEL", "The model's name. By default, the table's.")] = None
    key: Annotated[str | None, flag(_COLUMNS, "COLUMN", "A unique column. By default the primary key, or id.")] = None
    attributes: Annotated[list[str] | None, flag(_COLUMNS, "A,B", "Compare only these columns.")] = None
    exclude: Annotated[list[str] | None, flag(_COLUMNS, "A,B", "Do not compare these columns.")] = None
    nominal: Annotated[list[str] | None, flag(_COLUMNS, "A,B", "Numbers that are only codes.")] = None
    numeric: Annotated[list[str] | None, flag(_COLUMNS, "A,B", "Text columns that hold numbers.")] = None
    scale: Annotated[
        Literal["minmax", "none"] | None, flag(_COLUMNS, "minmax|none", "Measure on ranges of 0 to 1, or raw values.")
    ] = None
    ranges: Annotated[
        list[str] | None, flag(_COLUMNS, "COLUMN=LO,HI", "A column's range, in place of today's extremes.")
    ] = None
    max_stored_pairs: Annotated[
        int | None, flag(_STORAGE, "N", "Above this many (1,000,000), related pairs are computed on demand.")
    ] = None
    keep_changes: Annotated[int | None, flag(_STORAGE, "N", "How many versions (100) the change feed keeps.")] = None

    @property
    def keywords(self) -> dict[str, Any]:
        lists = {name: items(getattr(self, name)) for name in ("attributes", "exclude", "nominal", "numeric")}
        ends = mapping("ranges", self.ranges, str.rpartition)
        return vars(self) | lists | {"ranges": {column: [*map(number_or_text, ends[column])] for column in ends}}


@command("Start")
def create(
    database: Location,
    table: TableName,
    model: ModelFlags,
    relation: RelationFlags,
    thresholds: ThresholdFlags,
    decisions: DecisionFlags,
    window: WindowFlags,
    reading: ReadingFlags,
    source: Annotated[str | None, flag(None, "FILE", "Load the table from this file first.", "--from")] = None,
) -> None:
    """Put a model on a table or view.

    Example: rsdb create loans.duckdb loans --decision defaulted --radius 0.15 --alpha 0.75 --beta 0.25
    """
    # The relation and the file both have a setting called `missing`, so its values say which is meant.
    given = relation.missing or []
    rules = [text for text in given if text in MISSING_RULES or source is None]
    reading = replace(reading, missing=[text for text in given if text not in rules] or None)
    if source is None and reading != ReadingFlags():
        raise typer.BadParameter("The flags for reading a file go with --from FILE.")
    overall = thresholds.applied_to(rsdb.Thresholds())
    drained(source)
    settings: dict[str, Any] = {
        "relation": replace(relation, missing=rules or None).applied_to(rsdb.Neighborhood()),
        "thresholds": overall,
        "class_thresholds": thresholds.per_class({}, overall.ties),
        "window": window.window,
    }
    options = model.keywords | decisions.keywords | settings
    with database.writing() if source is None else database.creating() as db:
        with db.transaction():
            size = None if source is None else db.load(table, source, model.key, **reading.keywords)
            created = db.create_model(table, **options)
        if size is not None:
            tell(f'Loaded {counted(size, "row")} into table "{table}".')
        tell(f'Created model "{created.name}".\n{created.status()}')
