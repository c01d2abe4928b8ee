"""A model's stored settings."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

from rsdb.arguments import as_number
from rsdb.db.sql_text import Sql, render
from rsdb.relations import RELATIONS, Attribute, Relation
from rsdb.settings import types, values
from rsdb.settings.row_hash import row_hash
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window
lazy from rsdb.settings.missing_relation import MissingRelation
lazy from rsdb.settings.points import Space


@dataclass(frozen=True)
class Definition:
    """Holds everything that decides what a model shows, apart from its table's rows."""

    name: str
    schema: str
    table: str
    on_view: bool
    key: Attribute
    decision: Attribute
    columns: tuple[Attribute, ...]
    """The columns that the relation makes its attributes of."""
    ignored: frozendict[str, str]
    """The table's other columns at creation, each with the reason."""
    relation: Relation
    radius_was_picked: bool
    thresholds: Thresholds
    class_thresholds: Mapping[str, Thresholds]
    positive: str | None
    """The class that `thresholds` are for. Every other class gets their mirror image."""
    min_neighbors: int | None
    """The fewest labelled objects on which `decide` judges a row. It is None only until the default is picked."""
    min_neighbors_was_picked: bool
    missing_counts: tuple[int, ...]
    """The number of rows that lacked 0, 1, 2, ... attributes when the scale was fitted."""
    window: Window | None
    order: Attribute | None
    """The column that orders the window."""
    scale: str
    ranges: Mapping[str, Sequence[str]]
    max_stored_pairs: int
    keep_changes: int

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        return self.relation.arrange(self.columns)

    @cached_property
    def space(self) -> Space:
        return Space(self.relation, self.attributes, scaled=self.scale == "minmax")

    @cached_property
    def watched(self) -> dict[str, str]:
        """Every column that the model reads, with its type."""
        columns = [self.key, self.decision, *([self.order] if self.order else []), *self.columns]
        return {column.name: column.type for column in columns}

    @cached_property
    def row_hash_sql(self) -> Sql:
        return row_hash(self.watched)

    @property
    def key_sql(self) -> Sql:
        return values.bytewise(self.key.name, self.key.type)

    @property
    def key_type(self) -> Sql:
        return Sql(self.key.type)

    @property
    def position_type(self) -> Sql:
        kind = self.order.type if self.order else "BOOLEAN"
        return Sql(types.without_zone(kind) if self.window and self.window.duration else kind)

    @property
    def position_sql(self) -> Sql:
        return (
            self.position_of(values.bytewise(self.order.name, self.order.type)) if self.order else Sql("NULL::BOOLEAN")
        )

    def position_of(self, value: Sql) -> Sql:
        """Return the SQL that turns a value of the order column into a position in the window, or into NULL."""
        assert self.order and self.window
        kind = self.order.type
        sql = values.hidden_from_planner(value) if types.is_float(kind) else value
        if self.window.duration and (types.is_float(kind) or types.is_temporal(kind)):
            # No duration reaches back from an infinite position.
            sql = render(t"nullif(nullif({sql}, 'infinity'), '-infinity')")
        if self.position_type != kind:  # Convert to UTC, since a day or a month would depend on the client's zone.
            is_fine = kind.endswith("_NS")
            return render(t"make_timestamp_ns(epoch_ns({sql}))" if is_fine else t"make_timestamp(epoch_us({sql}))")
        return render(t"nullif({sql}, 'nan')") if types.is_float(kind) else sql

    @property
    def widens(self) -> bool:
        """Whether `decide` judges a row that has too few neighbours on its nearest objects."""
        return self.relation.measures_distance and not self.relation.targets.is_ordered

    def thresholds_of(self, target: str) -> Thresholds:
        """Return the thresholds of a class or union.

        They must not depend on which classes exist, because a stored label is recomputed only when its counts change.
        """
        if own := self.own_thresholds(target):
            return own
        return self.thresholds if self.positive_class is None or self.is_positive(target) else self.thresholds.mirrored

    @property
    def positive_class(self) -> str | None:
        """The positive class that is in effect. Dominance ignores the setting."""
        return None if self.relation.targets.is_ordered else self.positive

    def is_positive(self, target: str) -> bool:
        return self.positive_class is not None and self.canonical(target) == self.canonical(self.positive_class)

    def own_thresholds(self, target: str) -> Thresholds | None:
        """Return the target's entry in `class_thresholds`, if it has one."""
        if not self.class_thresholds:
            return None
        return self.class_thresholds.get(target) or self._thresholds_by_canonical.get(self.canonical(target))

    @property
    def all_thresholds(self) -> list[Thresholds]:
        """The thresholds that any class or union can get, including a class that has yet to arrive."""
        if self.relation.targets.is_ordered or (self.positive is None and self.decision.type != "BOOLEAN"):
            return [self.thresholds, *self.class_thresholds.values()]
        if self.positive is None or self.decision.type == "BOOLEAN":
            return [self.thresholds_of("false"), self.thresholds_of("true")]
        return [self.thresholds_of(self.positive), self.thresholds.mirrored, *self.class_thresholds.values()]

    @property
    def has_costs(self) -> bool:
        """Whether the thresholds of some class came from costs."""
        return any(own.costs for own in self.all_thresholds)

    @property
    def lacks_positive_class(self) -> bool:
        """Whether two classes would share lopsided thresholds, so that `decide` would ignore beta."""
        return self.positive is None and self.thresholds.is_lopsided and not self.relation.targets.is_ordered

    def canonical(self, target: str) -> object:
        """Return a value that all spellings of a class or union share. For a numeric decision, "1" is also "1.0"."""
        text = target.lstrip("<>=")
        number = as_number(text) if types.is_numeric(self.decision.type) else None
        return target if number is None else (target.removesuffix(text), number)

    @cached_property
    def _thresholds_by_canonical(self) -> dict[object, Thresholds]:
        return {self.canonical(target): own for target, own in self.class_thresholds.items()}

    def to_json(self) -> str:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps(saved, default=_plain, ensure_ascii=False)


def from_json(text: str) -> Definition:
    return _parse(text, *RELATIONS.values())


@lru_cache(maxsize=64)
def _parse(text: str, *_relations: type[Relation]) -> Definition:
    """The cache is keyed by the text and by the relations that are defined, so it is never out of date."""
    saved = json.loads(text)
    class_thresholds = {cls: Thresholds.from_json(own) for cls, own in saved["class_thresholds"].items()}
    parsed = {
        "key": _attribute(saved["key"]),
        "decision": _attribute(saved["decision"]),
        "order": saved["order"] and _attribute(saved["order"]),
        "columns": tuple(map(_attribute, saved["columns"])),
        "relation": _relation(saved["name"], saved["relation"]),
        "ignored": frozendict(saved["ignored"]),
        "ranges": frozendict(saved["ranges"]),
        "missing_counts": tuple(saved["missing_counts"]),
        "thresholds": Thresholds.from_json(saved["thresholds"]),
        "class_thresholds": frozendict(class_thresholds),
        "window": saved["window"] and Window(**saved["window"]),
    }
    return Definition(**saved | parsed)


def _relation(model: str, saved: dict[str, Any]) -> Relation:
    if saved["name"] not in RELATIONS:
        return MissingRelation(model, frozendict(saved))
    return RELATIONS[saved.pop("name")](**saved)


def _plain(setting: Any) -> dict[str, Any]:
    if isinstance(setting, Attribute):
        return {key: value for key, value in vars(setting).items() if value != getattr(Attribute, key, ...)}
    return asdict(setting) if isinstance(setting, Window) else setting.to_json()


def _attribute(saved: dict[str, Any]) -> Attribute:
    settings: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    return Attribute(**settings)
