"""Makes a definition of a table and the user's options, and adapts it when the table changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from rsdb.arguments import as_number, choice, mapping, several, whole
from rsdb.db.session import Session
from rsdb.db.tables import Table
from rsdb.errors import Error, UnfitError, listed
from rsdb.relations import Attribute, Neighborhood, Relation
from rsdb.settings import scale, types, values
from rsdb.settings.columns import Roles, choose_attributes, choose_key, scalar
from rsdb.settings.definition import Definition
from rsdb.settings.policy import Policy, check_costs, default_min_neighbors
from rsdb.settings.radius import pick_radius
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window


@dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of `Database.create_model`."""

    decision: str
    name: str | None = None
    key: str | None = None
    attributes: Iterable[str] | None = None
    exclude: Iterable[str] = ()
    nominal: Iterable[str] = ()
    numeric: Iterable[str] = ()
    scale: str = "minmax"
    ranges: Mapping[str, Any] | None = None
    relation: Relation = field(default_factory=Neighborhood)
    thresholds: Thresholds = field(default_factory=Thresholds)
    class_thresholds: Mapping[Any, Thresholds] | None = None
    positive: Any = None
    min_neighbors: int | str | None = None
    window: Window | None = None
    max_stored_pairs: int = 1_000_000
    keep_changes: int = 100


def define(session: Session, table: Table, options: Options) -> Definition:
    """Return a new model's definition, or refuse the options. A build completes it."""
    choice(options.scale, "scale", "minmax", "none")
    relation, window = checked_relation(options.relation), options.window
    if not isinstance(window, Window | None):
        raise Error(f"window is {window!r}. Give rsdb.Window(...).")
    key, decision = choose_key(table, options.key), scalar(table.column(options.decision), "the decision")
    order = window and scalar(table.column(window.order_by or key.name), "the window's order")
    given_ranges = mapping(options.ranges, "ranges", '{"income": (0, 200_000)}')
    ranges = {table.column(column).name: ends for column, ends in given_ranges.items()}
    roles = Roles(
        reserved={key.name, decision.name, *([order.name] if order else [])},
        attributes=None if options.attributes is None else table.names(several(options.attributes)),
        exclude=table.names(several(options.exclude)),
        nominal=table.names(several(options.nominal)),
        numeric=table.names(several(options.numeric)),
        mentioned=[*ranges, *table.names(relation.named_columns())],
    )
    if decision == key or decision.name in (roles.attributes or ()):
        role = "the key" if decision == key else "an attribute"
        raise Error(f'Column "{decision.name}" is the decision, so it cannot be {role} too. Choose another.')
    columns, ignored = choose_attributes(session, table, roles)
    definition = Definition(
        name=table.name if options.name is None else options.name,
        schema=table.schema,
        table=table.name,
        on_view=table.is_view,
        key=Attribute(key.name, key.type),
        decision=roles.typed(decision),
        columns=tuple(columns),
        ignored=frozendict(ignored),
        relation=relation,
        radius_was_picked=False,
        thresholds=Thresholds(),
        class_thresholds=frozendict(),
        positive="true" if decision.type == "BOOLEAN" else None,
        min_neighbors=None,
        min_neighbors_was_picked=True,
        missing_counts=(),
        window=window,
        order=Attribute(order.name, order.type) if order else None,
        scale=options.scale,
        ranges=scale.exact_ranges(session, columns, ranges),
        max_stored_pairs=whole(options.max_stored_pairs, "max_stored_pairs", 0),
        keep_changes=whole(options.keep_changes, "keep_changes", 0),
    )
    if not isinstance(definition.name, str) or not definition.name:
        raise Error(f"The model's name is {definition.name!r}. Give it some text.")
    _check_duration(session, definition)
    policy = Policy(
        thresholds=options.thresholds,
        class_thresholds=options.class_thresholds,
        positive=options.positive,
        min_neighbors=options.min_neighbors,
    )
    definition = policy.applied_to(session, table.sql, definition)
    check_costs(session, table.sql, definition)
    return with_relation(session, table, scale.measure(session, table.sql, definition), relation)


def with_relation(session: Session, table: Table, definition: Definition, relation: Relation) -> Definition:
    """Return the definition under another relation, on the same scale."""
    usable = {column.name for column in (*definition.columns, definition.decision)}
    if unusable := set(table.names(relation.named_columns())) - usable:
        raise Error(
            f"The relation names {listed(sorted(unusable))}, which the model does not compare.\n"
            "Name only its attributes and its decision."
        )
    relation.arrange(definition.columns)
    relation.arrange_decision(definition.decision)
    had_bins = definition.relation.bin_count if any(column.cuts for column in definition.columns) else None
    result = replace(definition, relation=relation, radius_was_picked=relation.picks_radius)
    if had_bins and had_bins == relation.bin_count:
        return result
    if relation.measures_distance and not definition.relation.measures_distance:
        result = scale.measure(session, table.sql, result, only_unmeasured=True)
    return scale.cut(session, table.sql, result)


def fitted_to_rows(definition: Definition, points: np.ndarray, is_row: np.ndarray) -> Definition:
    """Count the rows by how many attributes they lack, if that is open. As with the scale, a window plays no part."""
    size = len(definition.attributes) + 1
    if len(definition.missing_counts) == size:  # A model on a reduct has fewer attributes, and counts again.
        return definition
    counts = np.bincount(scale.count_missing(definition.space, points)[is_row], minlength=size)
    return replace(definition, missing_counts=tuple(counts.tolist()))


def fitted_to_objects(definition: Definition, points: np.ndarray, class_indexes: np.ndarray) -> Definition:
    """Fill in the settings that are drawn from a build's objects. Return the same definition if none is open."""
    relation, attributes = definition.relation, definition.attributes
    if relation.picks_radius:
        definition = replace(definition, relation=relation.with_radius(pick_radius(points, relation, attributes)))
    return with_min_neighbors(definition, int(np.count_nonzero(class_indexes)))


def with_min_neighbors(definition: Definition, labelled: int) -> Definition:
    """Fill in the default `min_neighbors` for so many labelled objects, if the setting is open."""
    if definition.min_neighbors is not None:
        return definition
    return replace(definition, min_neighbors=default_min_neighbors(definition, labelled))


def rescaled(session: Session, table: Table, definition: Definition) -> Definition:
    """Fit the scale and the bins to today's rows, and leave a picked radius for the build to pick again."""
    relation = definition.relation.with_radius(None) if definition.radius_was_picked else definition.relation
    definition = replace(definition, relation=relation, missing_counts=())
    return scale.cut(session, table.sql, scale.measure(session, table.sql, definition))


def retyped(definition: Definition, table: Table | None) -> Definition:
    """Return the definition for the table as it is now. It is the same object unless a column has changed type."""
    if table is None:
        table_gone(definition)
    now = {column: table.find(column) for column in definition.watched}
    if gone := [column for column, found in now.items() if not found]:
        raise UnfitError(
            f'Model "{definition.name}" cannot do without the column {listed(gone)} of table "{table.name}".\n'
            "Keep a column of that name, or drop the model."
        )
    kinds = {column: found.type for column, found in now.items() if found}
    if kinds == definition.watched and table.is_view == definition.on_view:
        return definition

    def adapted(column: Attribute) -> Attribute:
        kind = kinds[column.name]
        if not column.nominal and column.low and types.is_temporal(kind) != types.is_temporal(column.type):
            raise UnfitError(
                f'Column "{column.name}" would change from {column.type} to {kind}, which the scale of model '
                f'"{definition.name}" does not fit.\nDrop the model first, and create it again afterwards.'
            )
        if kind == column.type:
            return column
        nominal = column.nominal and not (column.ranks and types.is_numeric(kind))  # A boolean keeps its order.
        long = column.long and types.decimal_places(kind) is not None
        result = replace(column, type=kind, nominal=nominal, ranks=None, long=long)
        shift = values.origin(column) - values.origin(result)  # Cuts are measured from the origin.
        return replace(result, cuts=column.cuts and tuple(cut + shift for cut in column.cuts))

    if definition.window and definition.order and not _can_order(definition.window, kinds[definition.order.name]):
        raise UnfitError(
            f'Column "{definition.order.name}" would be a {kinds[definition.order.name]}, on which model '
            f'"{definition.name}" cannot measure its window.\nKeep the type, or drop the model.'
        )
    result = replace(
        definition,
        on_view=table.is_view,
        key=adapted(definition.key),
        decision=adapted(definition.decision),
        positive=_retyped_class(definition.positive, definition.decision.type, kinds[definition.decision.name]),
        order=definition.order and adapted(definition.order),
        columns=tuple(map(adapted, definition.columns)),
    )
    try:
        result.relation.arrange(result.columns)
        result.relation.arrange_decision(result.decision)
    except Error as error:
        reason = str(error).partition("\n")[0]
        raise UnfitError(
            f'Model "{definition.name}" cannot take the new column types of table "{table.name}". {reason}\n'
            "Keep the types, or drop the model."
        ) from None
    return result


def table_gone(definition: Definition) -> NoReturn:
    raise UnfitError(
        f'Model "{definition.name}" cannot do without its table "{definition.table}".\n'
        "Keep a table of that name, or drop the model."
    )


def checked_relation(value: Any) -> Relation:
    if not isinstance(value, Relation):
        raise Error(f"relation is {value!r}. Give rsdb.Neighborhood(...), Tolerance, Equivalence or Dominance.")
    return value


def _retyped_class(text: str | None, old_type: str, new_type: str) -> str | None:
    """Follow a class through a cast between BOOLEAN and a number, which changes its spelling."""
    if text is not None and old_type == "BOOLEAN" and types.is_numeric(new_type):
        return "1" if text == "true" else "0"
    if text is not None and new_type == "BOOLEAN" and (number := as_number(text)) is not None:
        return "true" if number else "false"
    return text


def _can_order(window: Window, kind: str) -> bool:
    if isinstance(window.duration, str):
        return kind == "DATE" or kind.startswith("TIMESTAMP")
    return window.duration is None or (types.is_numeric(kind) and not types.is_temporal(kind))


def _check_duration(session: Session, definition: Definition) -> None:
    window, order = definition.window, definition.order
    if not (window and order) or window.duration is None:
        return
    if isinstance(window.duration, str):
        positive = session.rows(t"SELECT TRY_CAST({window.duration} AS INTERVAL) > INTERVAL 0 DAY")[0][0]
    else:
        positive = isinstance(window.duration, float) and window.duration > 0
    if not positive:
        raise Error(f"The window's duration is {window.duration!r}. Give a positive one, such as '7 days'.")
    if not _can_order(window, order.type):
        raise Error(
            f'A window of duration {window.duration!r} cannot be ordered by "{order.name}", a {order.type}.\n'
            "In order_by, name a date or timestamp column for an interval, or a numeric one for a number."
        )
