"""Registers commands, expands their shared flags, and turns failures into exit statuses."""

import atexit
import gc
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Annotated, Any
lazy from importlib import metadata

import duckdb
import typer

import rsdb
from rsdb.escaping import printable

from . import interrupts

type Command = Callable[..., None]

SECTIONS = ("Start", "Write", "Read", "Reduce", "Decide", "Maintain")
FAILED, DIFFERENT = 1, 3
EXPECTED_FAILURES = (rsdb.Error, duckdb.Error, OSError, MemoryError)  # These get one message, and no traceback.
# The Python calls whose commands have shorter names.
_PYTHON_NAMES = {
    "create-model": ["create"],
    "drop-model": ["drop"],
    "execute": ["sql"],
    "explain-reduct": ["reduct"],
    "track-reduct": ["reduct", "--track"],
    "untrack-reduct": ["reduct", "--untrack"],
}
COMMANDS: dict[str, tuple[str, Command]] = {}


def command(section: str, name: str | None = None) -> Callable[[Command], Command]:
    """List a function as a command in one of the `SECTIONS` of the help. Its docstring ends with an example.

    A parameter that is annotated with a dataclass stands for that class's fields, each an argument or a flag.
    """

    def register(function: Command) -> Command:
        COMMANDS[name or function.__name__.replace("_", "-")] = section, function
        return function

    return register


def tell(message: str) -> None:
    """Say something that is not data. It may quote users' text, which a terminal must not obey."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tell_change(change: rsdb.Change) -> None:
    counts = {"inserted": change.inserted, "updated": change.updated, "deleted": change.deleted}
    parts = [f"{counted(number, 'row')} {what}" for what, number in counts.items() if number] or ["no row changed"]
    if change.evicted:
        parts.append(f"{change.evicted:,} left the window")
    with suppress(rsdb.Error):  # The model keeps no changes.
        (moved,) = change.flips.aggregate("count(DISTINCT id)").fetchall()[0]
        parts += [f"{counted(moved, 'object')} changed region"] if moved else []
    tell(f'Model "{change.model}", version {change.version}: {", ".join(parts)}.')


def explained(error: BaseException) -> str:
    """Return the message for a failure. That of a `MemoryError` is empty, or names only an array."""
    if isinstance(error, MemoryError):
        return f"There is not enough memory. {error}".strip() + "\nFree some, or use fewer rows or attributes."
    return str(error)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command line, and exit with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        _calm_garbage_collector()
        interrupts.stop_queries_on_interrupt()
    if arguments and arguments[0] in _PYTHON_NAMES:
        arguments = [*_PYTHON_NAMES[arguments[0]], *arguments[1:]]
    # Typer takes milliseconds to prepare each command, so it gets only the one that is named.
    names = arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS
    application(names)(list(arguments), prog_name="rsdb")


def _calm_garbage_collector() -> None:
    """Keep the collector from scanning the imported modules, which would take a third of a small command's time."""
    gc.freeze()
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def application(names: Iterable[str]) -> typer.Typer:
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, context_settings=settings
    )
    app.callback()(_introduction)
    for name in sorted(names, key=lambda name: SECTIONS.index(COMMANDS[name][0])):
        section, function = COMMANDS[name]
        app.command(name, rich_help_panel=section)(_flattened(function))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rsdb {metadata.version('rsdb')}, on DuckDB {duckdb.__version__}")
        raise typer.Exit


def _introduction(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Rough sets that stay current inside DuckDB. Start with: rsdb demo"""


def _flattened(function: Command) -> Command:
    """Replace each dataclass parameter by its fields, as Typer needs. Fields of the same name share one flag."""
    parameters: dict[str, inspect.Parameter] = {}
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    for name, parameter in own.items():
        for member in inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]:
            if name in groups and member.name in own.keys() - groups.keys():
                raise TypeError(f'In {function.__name__}, "{member.name}" is a parameter and a field of "{name}".')
            parameters.setdefault(member.name, member.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    def run(**given: Any) -> None:
        def value(name: str) -> Any:
            group = groups.get(name)
            return group(**{field.name: given[field.name] for field in fields(group)}) if group else given[name]

        _reporting_failure(lambda: function(**{name: value(name) for name in own}))

    run.__doc__ = function.__doc__
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return run


def _reporting_failure(action: Callable[[], None]) -> None:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tell(f"Note: {message}")
            action()
    except BaseException as error:
        if interrupts.is_cause_of(error):
            tell(interrupts.MESSAGE)
            raise typer.Exit(interrupts.STATUS) from error
        if isinstance(error, BrokenPipeError) or not isinstance(error, EXPECTED_FAILURES):
            raise  # Typer ends quietly on a closed pipe.
        tell(f"Error: {explained(error)}")
        raise typer.Exit(DIFFERENT if isinstance(error, rsdb.VerificationError) else FAILED) from error
