"""Most commands make one call on one model. These decorators add the arguments, the opening and the output."""

import inspect
from collections.abc import Callable
from typing import Any

from duckdb import DuckDBPyRelation

import rsdb

from .base import Command, tell_change
from .location import ModelLocation
from .options import Output


def reads_model(function: Callable[..., DuckDBPyRelation]) -> Command:
    """Make a command of a function that takes a model and returns a table. The command writes that table."""

    def run(location: ModelLocation, output: Output, **arguments: Any) -> None:
        with location.open_model() as model, output.writer() as writer:
            writer.write(function(model, **arguments))

    return _standing_for(function, run)


def changes_model(function: Callable[..., rsdb.Change]) -> Command:
    """Make a command of a function that takes a model and returns a `Change`. The command says what changed."""

    def run(location: ModelLocation, **arguments: Any) -> None:
        with location.open_model(write=True) as model:
            tell_change(function(model, **arguments))

    return _standing_for(function, run)


def _standing_for(function: Callable[..., object], run: Command) -> Command:
    """Give `run` the function's name and help, and the function's parameters after `model` for its `**arguments`."""
    *shared, _ = inspect.signature(run).parameters.values()
    _, *own = inspect.signature(function).parameters.values()
    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__signature__ = inspect.Signature([*shared, *own])  # type: ignore[attr-defined]
    return run
