"""The commands that make tables and models."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import typer

import rsdb

from .base import command, counted, tell
from .location import Location
from .options import Reading, RowsFile, drained, flag, items
from .settings import MISSING_RULES, DecisionFlags, RelationFlags, ThresholdFlags, WindowFlags, mapping, number_or_text

TableName = Annotated[str, typer.Argument(metavar="TABLE", help="The table's name.")]
_COLUMNS, _STORAGE = "Columns", "Storage"


@command("Start")
def load(
    database: Location,
    table: TableName,
    file: RowsFile,
    reading: Reading,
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
    reading: Reading,
    source: Annotated[str | None, flag(None, "FILE", "Load the table from this file first.", "--from")] = None,
) -> None:
    """Put a model on a table or view.

    Example: rsdb create loans.duckdb loans --decision defaulted --radius 0.15 --alpha 0.75 --beta 0.25
    """
    # The relation and the file both have a setting called `missing`, so its values say which is meant.
    given = relation.missing or []
    rules = [text for text in given if text in MISSING_RULES or source is None]
    reading = replace(reading, missing=[text for text in given if text not in rules] or None)
    if source is None and reading != Reading():
        raise typer.BadParameter("The flags for reading a file go with --from FILE.")
    overall = thresholds.applied_to(rsdb.Thresholds())
    drained(source)
    options: dict[str, Any] = (
        model.keywords
        | decisions.keywords
        | {
            "relation": replace(relation, missing=rules or None).applied_to(rsdb.Neighborhood()),
            "thresholds": overall,
            "class_thresholds": thresholds.per_class({}, overall.ties),
            "window": window.window,
        }
    )
    with database.writing() if source is None else database.creating() as db:
        with db.transaction():
            size = None if source is None else db.load(table, source, model.key, **reading.keywords)
            created = db.create_model(table, **options)
        if size is not None:
            tell(f'Loaded {counted(size, "row")} into table "{table}".')
        tell(f'Created model "{created.name}".\n{created.status()}')
