"""The Maintain section: the commands that check, change and remove models."""

from typing import Annotated, Any

import duckdb
import typer
lazy import pyarrow as pa

import rsdb
from rsdb.progress import progress
lazy from rsdb.report.status import Status

from .base import command, tell, tell_change
from .location import AnyModel, Location, ModelLocation
from .options import Output, flag
from .settings import DecisionFlags, RelationFlags, ThresholdFlags
from .shapes import changes_model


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
            output.write_text("\n\n".join(map(str, found)))
        else:
            output.write(duckdb.from_arrow(pa.Table.from_pylist([*map(_as_row, found)])))


@command("Maintain")
def refresh(database: Location, model: AnyModel = None) -> None:
    """Apply what other DuckDB clients have written.

    Example: rsdb refresh loans.duckdb
    """
    with database.writing() as db:
        for change in db.refresh(model):
            tell_change(change)


@command("Maintain")
def verify(database: Location, model: AnyModel = None) -> None:
    """Compare the stored state with a fresh computation. A difference gives exit status 3.

    Example: rsdb verify loans.duckdb
    """
    errors = []
    with database.reading(model) as db:
        names = db.models() if model is None else [model]
        if not names:
            tell("The database has no models.")
        for name in names:
            try:
                with progress(f"Verifying {name}"):
                    db.model(name).verify()
                tell(f'Model "{name}" equals a fresh computation.')
            except rsdb.Error as error:
                errors.append(error)
    if errors:
        differs = any(isinstance(error, rsdb.VerificationError) for error in errors)
        raise (rsdb.VerificationError if differs else rsdb.Error)("\n".join(map(str, errors)))


@command("Maintain")
@changes_model
def rebuild(
    model: rsdb.Model,
    rescale: Annotated[
        bool, flag(None, None, "Also fit the scale, bins and a picked radius to today's rows.", "--rescale")
    ] = False,
) -> rsdb.Change:
    """Compute a model afresh.

    Example: rsdb rebuild loans.duckdb loans --rescale
    """
    return model.rebuild(rescale)


@command("Maintain")
def configure(
    location: ModelLocation, relation: RelationFlags, thresholds: ThresholdFlags, decisions: DecisionFlags
) -> None:
    """Change a model's relation, thresholds or rules for deciding. Settings that no flag names stay as they are.

    Example: rsdb configure loans.duckdb loans --alpha 0.9
    """
    if (relation, thresholds, decisions) == (RelationFlags(), ThresholdFlags(), DecisionFlags()):
        raise typer.BadParameter("Give a setting to change, such as --alpha or --radius.")
    with location.open_model(write=True) as model:
        current = model.definition
        overall = thresholds.applied_to(current.thresholds)
        change = model.configure(
            relation=None if relation == RelationFlags() else relation.applied_to(current.relation),
            thresholds=overall,
            class_thresholds=thresholds.per_class(current.class_thresholds, overall.ties),
            **decisions.keywords,
        )
        tell(f"Now {model.relation}, {model.thresholds}.")
        tell_change(change)


@command("Maintain")
def drop(location: ModelLocation) -> None:
    """Remove a model and its views. Its table stays.

    Example: rsdb drop loans.duckdb loans
    """
    with location.writing() as db:
        db.drop_model(location.model)
    tell(f'Dropped model "{location.model}". Its table stays.')


@command("Maintain")
def migrate(database: Location, model: AnyModel = None) -> None:
    """Bring what rsdb stores to this version's format. All models share one format.

    Example: rsdb migrate loans.duckdb
    """
    with database.writing() as db:
        if model is not None:
            db.model(model)
        tell(f"The database is at format {db.migrate()}.")


def _as_row(status: Status) -> dict[str, Any]:
    """Return the status as one row. Models differ in their classes, so those become lists and not fields."""
    classes = [{"class": text, "members": members} for text, members in (status.classes or {}).items()]
    thresholds = [{"class": text, "thresholds": own} for text, own in status.class_thresholds.items()]
    return status.to_dict() | {"classes": classes, "class_thresholds": thresholds}
