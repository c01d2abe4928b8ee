"""`rsdb demo`: the whole job, on a generated table."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

import rsdb

from .base import command, counted, tell
from .location import Location
from .options import Output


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
        _play(db, rows)
    if path:
        tell(f"\nGo on with: rsdb regions {path} loans --class true --region BND")
    else:
        tell("\nTo keep the database: rsdb demo loans.duckdb\nFor your own data: rsdb create --help")


def _play(db: rsdb.Database, rows: int) -> None:
    def show(caption: str, query: str) -> None:
        print(f"\n{caption}\n")
        Output().write(db, db.sql(query))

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
