"""The commands that check, change and remove models."""

from typing import Annotated

import typer

import rsdb
from rsdb.progress import progress

from .base import command, tell
from .location import Location
from .options import AnyModel, ModelName, flag
from .settings import RelationFlags, ThresholdFlags
from .writing import tell_change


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
def rebuild(
    database: Location,
    model: ModelName,
    rescale: Annotated[
        bool, flag(None, None, "Also fit the scale, bins and a picked radius to today's rows.", "--rescale")
    ] = False,
) -> None:
    """Compute a model afresh.

    Example: rsdb rebuild loans.duckdb loans --rescale
    """
    with database.writing() as db:
        tell_change(db.model(model).rebuild(rescale))


@command("Maintain")
def configure(database: Location, model: ModelName, relation: RelationFlags, thresholds: ThresholdFlags) -> None:
    """Change a model's relation or thresholds. Settings that no flag names stay as they are.

    Example: rsdb configure loans.duckdb loans --alpha 0.9
    """
    if (relation, thresholds) == (RelationFlags(), ThresholdFlags()):
        raise typer.BadParameter("Give a setting to change, such as --alpha or --radius.")
    with database.writing() as db:
        target = db.model(model)
        current = target._stored().definition
        overall = thresholds.applied_to(current.thresholds)
        change = target.configure(
            relation=None if relation == RelationFlags() else relation.applied_to(current.relation),
            thresholds=overall,
            class_thresholds=thresholds.per_class(current.class_thresholds, overall.ties),
        )
        tell(f"Now {target.relation}, {target.thresholds}.")
        tell_change(change)


@command("Maintain")
def drop(database: Location, model: ModelName) -> None:
    """Remove a model and its views. Its table stays.

    Example: rsdb drop loans.duckdb loans
    """
    with database.writing() as db:
        db.drop_model(model)
    tell(f'Dropped model "{model}". Its table stays.')


@command("Maintain")
def migrate(database: Location, model: AnyModel = None) -> None:
    """Bring what rsdb stores to this version's format. All models share one format.

    Example: rsdb migrate loans.duckdb
    """
    with database.writing() as db:
        if model is not None:
            db.model(model)
        tell(f"The database is at format {db.migrate()}.")
