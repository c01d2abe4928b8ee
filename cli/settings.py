"""The flags that spell a model's relation, thresholds and window. Each changes only the setting that it names."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Annotated, Any, Literal

import typer

from rsdb import Thresholds, Window
from rsdb.relations import RELATIONS, Relation

from .options import flag, items

MISSING_RULES = ("any", "value")
_RELATION, _THRESHOLDS, _WINDOW = "Relation", "Thresholds", "Window"


def number_or_text(text: str) -> Any:
    for kind in (int, float, Fraction):
        with suppress(ValueError, ZeroDivisionError):
            return kind(text)
    return text


def number(name: str, text: str) -> Any:
    """Parse a decimal, or a fraction such as 2/3."""
    if isinstance(value := number_or_text(text), str):
        raise typer.BadParameter(f'"{text}" is not a number.', param_hint=_dashed(name))
    return value


def mapping(name: str, entries: list[str] | None, split: Callable[..., Any] = str.partition) -> dict[str, list[str]]:
    """Parse a repeated flag of the form `NAME=A,B`."""
    result = {}
    for entry in entries or ():
        key, equals, values = split(entry, "=")
        if not (key and equals):
            raise typer.BadParameter(f'"{entry}" is not of the form NAME=A,B.', param_hint=_dashed(name))
        result[key] = items([values]) or []
    return result


def _dashed(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(flags: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def _updated(current: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply the changes. An entry with no values is removed."""
    return {key: value for key, value in {**current, **changes}.items() if value}


@dataclass(frozen=True)
class RelationFlags:
    relation: Annotated[
        Literal["neighborhood", "tolerance", "equivalence", "dominance"] | None,
        flag(_RELATION, "NAME", "neighborhood (a new model's default), tolerance, equivalence or dominance."),
    ] = None
    radius: Annotated[
        str | None, flag(_RELATION, "R", "neighborhood: the distance, or auto. tolerance: the gap in one attribute.")
    ] = None
    p: Annotated[str | None, flag(_RELATION, "ORDER", "neighborhood: the Minkowski order, from 1 to inf.")] = None
    missing: Annotated[
        list[str] | None,
        flag(
            _RELATION, "any|value", "What a missing value matches. With --from, other texts mean missing in the file."
        ),
    ] = None
    mismatch_share: Annotated[
        str | None, flag(_RELATION, "SHARE", "tolerance: the share of attributes that may mismatch.")
    ] = None
    bins: Annotated[str | None, flag(_RELATION, "N", "equivalence: equal-frequency bins for numbers, or none.")] = None
    credibility: Annotated[
        str | None, flag(_RELATION, "SHARE", "dominance: the share of attributes that must be at least as good.")
    ] = None
    cost: Annotated[list[str] | None, flag(_RELATION, "A,B", "dominance: the columns where less is better.")] = None
    order: Annotated[
        list[str] | None, flag(_RELATION, "COLUMN=A,B", "dominance: a text column's values, worst first.")
    ] = None
    fuzzy: Annotated[
        list[str] | None, flag(_RELATION, "NAME=MU,NU", "dominance: two columns as one fuzzy attribute.")
    ] = None
    upper: Annotated[str | None, flag(_RELATION, "CONE", "dominance: opposite_cone or own_cone, for the NEG test.")] = (
        None
    )

    def applied_to(self, current: Relation) -> Relation:
        """Return the relation with the flags applied. A relation of another kind keeps the settings that both have."""
        given = _given(self)
        name = given.pop("relation", type(current).__name__.lower())
        known = _settings_of(name)
        for setting in sorted(given.keys() - known):
            owners = " or ".join(other for other in RELATIONS if setting in _settings_of(other))
            raise typer.BadParameter(f"It goes with --relation {owners}, not {name}.", param_hint=_dashed(setting))
        kept = {key: value for key, value in vars(current).items() if key in known and value is not None}
        return RELATIONS[name](**kept | {key: _parsed(key, text, kept.get(key)) for key, text in given.items()})


def _settings_of(relation: str) -> set[str]:
    return {field.name for field in fields(RELATIONS[relation])}


def _parsed(setting: str, given: Any, current: Any) -> Any:
    match setting, given:
        case ("radius", "auto") | ("bins", "none"):
            return None
        case "missing", _:
            return given[-1]
        case "upper", _:
            return given.replace("-", "_")
        case "cost", _:
            return items(given)
        case "order" | "fuzzy", _:
            return _updated(current or {}, mapping(setting, given))
    return number(setting, given)


_COSTS = "The costs of {}, in the class and outside it."


@dataclass(frozen=True)
class ThresholdFlags:
    alpha: Annotated[str | None, flag(_THRESHOLDS, "P", "POS from this probability up. A new model has 1.")] = None
    beta: Annotated[str | None, flag(_THRESHOLDS, "P", "NEG from this probability down. A new model has 0.")] = None
    thresholds: Annotated[str | None, flag(_THRESHOLDS, "A,B", "Alpha and beta in one flag.")] = None
    ties: Annotated[
        Literal["decide", "defer", "accept", "reject"] | None,
        flag(_THRESHOLDS, "RULE", "For a probability on a threshold: decide, defer, accept or reject."),
    ] = None
    variable_precision: Annotated[str | None, flag(_THRESHOLDS, "K", "Alpha 1 - K, beta K and ties accept.")] = None
    accept: Annotated[str | None, flag(_THRESHOLDS, "PP,PN", _COSTS.format("accepting"))] = None
    defer: Annotated[str | None, flag(_THRESHOLDS, "BP,BN", _COSTS.format("deferring"))] = None
    reject: Annotated[str | None, flag(_THRESHOLDS, "NP,NN", _COSTS.format("rejecting"))] = None
    class_thresholds: Annotated[
        list[str] | None, flag(_THRESHOLDS, "CLASS=A,B", "One class's own alpha, beta and, if wanted, ties.")
    ] = None

    def applied_to(self, current: Thresholds) -> Thresholds:
        given, actions = _given(self), ("accept", "defer", "reject")
        if self.thresholds is not None:
            if self.thresholds.count(",") != 1 or given.keys() & {"alpha", "beta"}:
                raise typer.BadParameter("Give ALPHA,BETA, and neither --alpha nor --beta.", param_hint="--thresholds")
            given["alpha"], given["beta"] = self.thresholds.split(",")
        direct = {name: number(name, given[name]) for name in ("alpha", "beta") if name in given}
        costs: dict[str, Any] = {a: [number(a, cost) for cost in given[a].split(",")] for a in actions if a in given}
        if bool(direct) + bool(costs) + (self.variable_precision is not None) > 1:
            raise typer.BadParameter("Give thresholds in one way: --alpha and --beta, --variable-precision, or costs.")
        if direct:
            current = replace(current, costs=None, **direct)
        elif costs:
            costs = dict(zip(actions, current.costs or (), strict=False)) | costs
            if len(costs) < len(actions):
                raise typer.BadParameter("Costs need all of --accept, --defer and --reject.")
            current = Thresholds.from_costs(**costs, ties=current.ties)
        elif self.variable_precision is not None:
            current = Thresholds.variable_precision(number("variable_precision", self.variable_precision))
        return replace(current, ties=self.ties or current.ties)

    def per_class(self, current: Mapping[str, Thresholds], ties: str) -> dict[str, Thresholds] | None:
        """Return the classes' own thresholds, or None if no flag changes them."""
        changes: dict[str, Thresholds | None] = {}
        for cls, values in mapping("class_thresholds", self.class_thresholds, str.rpartition).items():  # As in >=2=...
            if len(values) not in (0, 2, 3):
                raise typer.BadParameter("Give CLASS=ALPHA,BETA.", param_hint="--class-thresholds")
            bounds = [number("class_thresholds", text) for text in values[:2]]
            changes[cls] = Thresholds(bounds[0], bounds[1], values[2] if values[2:] else ties) if values else None
        return _updated(current, changes) if changes else None


@dataclass(frozen=True)
class DecisionFlags:
    positive: Annotated[
        str | None,
        flag(_THRESHOLDS, "CLASS", "The one of two classes that the thresholds are for. A boolean has true."),
    ] = None
    min_neighbors: Annotated[
        str | None, flag(_THRESHOLDS, "N", "The fewest labelled objects on which decide judges a row, or auto.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        given = self.min_neighbors
        min_neighbors = given if given is None or given == "auto" else number("min_neighbors", given)
        return {"positive": self.positive, "min_neighbors": min_neighbors}


@dataclass(frozen=True)
class WindowFlags:
    rows: Annotated[int | None, flag(_WINDOW, "N", "Keep the last N rows.", "--window", "--window-rows", "--rows")] = (
        None
    )
    duration: Annotated[
        str | None,
        flag(_WINDOW, "SPAN", 'Keep the rows within, say, "7 days" of the latest.', "--duration", "--window-duration"),
    ] = None
    order_by: Annotated[str | None, flag(_WINDOW, "COLUMN", "What orders the window. By default, the key.")] = None

    @property
    def window(self) -> Window | None:
        duration = None if self.duration is None else number_or_text(self.duration)
        return Window(self.rows, self.order_by, duration) if _given(self) else None
