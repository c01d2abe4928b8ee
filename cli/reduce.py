"""The Reduce section: the commands for reducts."""

from typing import Annotated, Literal

import typer
from duckdb import DuckDBPyRelation

import rsdb

from .base import command, counted, tell
from .location import ModelLocation
from .options import Output, constant_table, flag, items
from .settings import number
from .shapes import reads_model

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
    location: ModelLocation,
    output: Output,
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    max_attributes: MaxAttributes = None,
    track: Annotated[bool, flag(None, None, "Keep it through every change, in MODEL_reduct.", "--track")] = False,
    untrack: Annotated[bool, flag(None, None, "Stop keeping a reduct.", "--untrack")] = False,
) -> None:
    """Find the attributes that a model needs, and what each one adds.

    Example: rsdb reduct loans.duckdb loans --loss 0.02 --track
    """
    if track and (untrack or max_attributes is not None):
        other = "--untrack" if untrack else "--max-attributes, as a tracked reduct is always sufficient"
        raise typer.BadParameter(f"--track does not go with {other}.")
    if untrack:
        with location.open_model(write=True) as model:
            model.untrack_reduct()
        return tell(f'Model "{location.model}" tracks no reduct now.')
    with location.open_model(write=track) as model:
        with output.writer() as writer:
            if track:
                model.track_reduct(measure, number("loss", loss), items(include))
            steps = model.explain_reduct(measure, number("loss", loss), items(include), max_attributes)
            writer.write(steps)
        sufficient = [row[0] for row in steps.project("sufficient").fetchall()]
        if sufficient[-1] if sufficient else max_attributes != 0:
            tell(f"The reduct has {len(sufficient):,} of {counted(len(model.attributes), 'attribute')}.")
        if track:
            tell(f'The view "{model.name}_reduct" now follows every change.')


@command("Reduce")
@reads_model
def core(model: rsdb.Model, measure: Measure = "dependency", loss: Loss = "0") -> DuckDBPyRelation:
    """List the attributes that all the others together cannot replace.

    Example: rsdb core loans.duckdb loans --measure entropy
    """
    names = model.core(measure, number("loss", loss))
    return constant_table(t"SELECT unnest({names}::VARCHAR[]) AS attribute")


@command("Reduce")
@reads_model
def all_reducts(
    model: rsdb.Model,
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    limit: Annotated[int, flag(None, "N", "Fail if there are more reducts than this.")] = 1000,
) -> DuckDBPyRelation:
    """List every reduct, smallest first.

    Example: rsdb all-reducts loans.duckdb loans --measure entropy --format json
    """
    found = model.all_reducts(measure, number("loss", loss), items(include), limit)
    lists = t"SELECT unnest({found}::VARCHAR[][]) AS attributes"
    return constant_table(t"SELECT len(attributes) AS size, attributes FROM ({lists})")


@command("Reduce")
def reduced(
    location: ModelLocation,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new model's name.")],
    measure: Measure = "dependency",
    loss: Loss = "0",
    include: Include = None,
    max_attributes: MaxAttributes = None,
) -> None:
    """Create a model on another's reduct, with the same table, scale and settings.

    Example: rsdb reduced loans.duckdb loans lean --loss 0.02
    """
    with location.open_model(write=True) as model:
        created = model.reduced(name, measure, number("loss", loss), items(include), max_attributes)
        attributes = created.attributes
    tell(f'Created model "{name}" on {counted(len(attributes), "attribute")}: {", ".join(attributes)}.')
