"""The commands for reducts."""

from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import typer

from rsdb.db import arrow

from .base import command, counted, tell
from .location import Location
from .options import ModelName, Output, flag, items
from .settings import number

_GOAL = "What the reduct must keep"
Measure = Annotated[
    Literal["dependency", "entropy"],
    flag(_GOAL, "MEASURE", "dependency: the certain objects. entropy: the pairs that the model tells apart."),
]
Loss = Annotated[str, flag(_GOAL, "SHARE", "The share of those that may be lost, such as 0.02.")]
Include = Annotated[list[str] | None, flag(_GOAL, "A,B", "Attributes that must stay.")]
MaxAttributes = Annotated[int | None, flag(_GOAL, "N", "At most this many attributes, sufficient or not.")]


@command("Reduce")
def reduct(
    database: Location,
    model: ModelName,
    output: Output,
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    max_attributes: MaxAttributes = None,
    track: Annotated[bool, flag(None, None, "Keep it through every change, in MODEL_reduct.", "--track")] = False,
    untrack: Annotated[bool, flag(None, None, "Stop keeping a reduct.", "--untrack")] = False,
) -> None:
    """The attributes that a model needs, and what each one adds.

    Example: rsdb reduct loans.duckdb loans --loss 0.02 --track
    """
    if track and (untrack or max_attributes is not None):
        other = "--untrack" if untrack else "--max-attributes, as a tracked reduct is always sufficient"
        raise typer.BadParameter(f"--track does not go with {other}.")
    if untrack:
        with database.writing() as db:
            db.model(model).untrack_reduct()
        return tell(f'Model "{model}" tracks no reduct now.')
    with database.writing() if track else database.reading(model) as db:
        target = db.model(model)
        with output.writer(db) as writer:
            if track:
                target.track_reduct(measure, number("loss", loss), items(include))
            steps = target.explain_reduct(measure, number("loss", loss), items(include), max_attributes)
            writer.write(steps)
        sufficient = [row[0] for row in steps.project("sufficient").fetchall()]
        if sufficient[-1] if sufficient else max_attributes != 0:
            tell(f"The reduct has {len(sufficient):,} of {counted(len(target.attributes), 'attribute')}.")
        if track:
            tell(f'The view "{target.name}_reduct" now follows every change.')


@command("Reduce")
def core(
    database: Location, model: ModelName, output: Output, measure: Measure = "dependency", loss: Loss = "0"
) -> None:
    """The attributes that all the others together cannot replace.

    Example: rsdb core loans.duckdb loans --measure entropy
    """
    with database.reading(model) as db:
        names = db.model(model).core(measure, number("loss", loss))
        output.write(db, db._session.as_relation(arrow.table(attribute=arrow.from_texts(names))))


@command("Reduce")
def all_reducts(
    database: Location,
    model: ModelName,
    output: Output,
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    limit: Annotated[int, flag(None, "N", "Fail if there are more reducts than this.")] = 1000,
) -> None:
    """Every reduct, smallest first.

    Example: rsdb all-reducts loans.duckdb loans --measure entropy --format json
    """
    with database.reading(model) as db, output.writer(db) as writer:
        found = db.model(model).all_reducts(measure, number("loss", loss), items(include), limit)
        offsets = np.cumsum([0, *map(len, found)])
        names = arrow.from_texts([name for names in found for name in names])
        lists = pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), names)
        writer.write(db._session.as_relation(arrow.table(size=np.diff(offsets), attributes=lists)))


@command("Reduce")
def reduced(
    database: Location,
    model: ModelName,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new model's name.")],
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    max_attributes: MaxAttributes = None,
) -> None:
    """Create a model on another's reduct, with the same table, scale and settings.

    Example: rsdb reduced loans.duckdb loans lean --loss 0.02
    """
    with database.writing() as db:
        created = db.model(model).reduced(name, measure, number("loss", loss), items(include), max_attributes)
        attributes = created.attributes
    tell(f'Created model "{name}" on {counted(len(attributes), "attribute")}: {", ".join(attributes)}.')
