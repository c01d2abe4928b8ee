"""A model's stored settings."""

import json
from dataclasses import asdict, dataclass, fields
from functools import cached_property, lru_cache
from typing import Any

from rsdb.arguments import as_number
from rsdb.db.sql_text import Sql
from rsdb.relations import RELATIONS, Attribute, Relation
from rsdb.settings import types, values
from rsdb.settings.points import Space
from rsdb.settings.row_hash import row_hash
from rsdb.settings.thresholds import Thresholds
from rsdb.settings.window import Window


@dataclass(frozen=True)
class Definition:
    name: str
    schema: str
    table: str
    on_view: bool
    key: Attribute
    decision: Attribute
    columns: tuple[Attribute, ...]
    """The columns that the relation makes its attributes of."""
    ignored: dict[str, str]
    """The table's other columns at creation, each with the reason."""
    relation: Relation
    radius_was_picked: bool
    thresholds: Thresholds
    class_thresholds: dict[str, Thresholds]
    window: Window | None
    order: Attribute | None
    """The column that orders the window."""
    scale: str
    ranges: dict[str, list[str]]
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

    def position_of(self, value: str) -> Sql:
        """Where a value of the order column puts its row in the window; NULL if nowhere."""
        assert self.order and self.window
        kind = self.order.type
        value = values.unforeseen(value) if types.is_float(kind) else value
        if self.window.duration and (types.is_float(kind) or types.is_temporal(kind)):
            value = f"nullif(nullif({value}, 'infinity'), '-infinity')"  # No duration reaches back from there.
        if self.position_type != kind:  # To UTC, since a day or a month would depend on the client's time zone.
            is_fine = kind.endswith("_NS")
            return Sql(f"make_timestamp_ns(epoch_ns({value}))" if is_fine else f"make_timestamp(epoch_us({value}))")
        return Sql(f"nullif({value}, 'nan')" if types.is_float(kind) else value)

    def thresholds_of(self, target: str) -> Thresholds:
        return self.class_thresholds.get(target) or self._thresholds_by_sense.get(self.sense(target), self.thresholds)

    def sense(self, target: str) -> object:
        """What the spellings of one class or union share: of a numeric decision, "1" is also "1.0"."""
        text = target.lstrip("<>=")
        number = as_number(text) if types.is_numeric(self.decision.type) else None
        return target if number is None else (target.removesuffix(text), number)

    @cached_property
    def _thresholds_by_sense(self) -> dict[object, Thresholds]:
        return {self.sense(target): own for target, own in self.class_thresholds.items()}

    def to_json(self) -> str:
        saved = {field.name: getattr(self, field.name) for field in fields(self)}
        return json.dumps(saved, default=_plain, ensure_ascii=False)


@lru_cache(maxsize=64)
def from_json(text: str) -> Definition:
    """Cached by its text, so that it can never be out of date."""
    saved = json.loads(text)
    relation = saved["relation"]
    parsed = {
        "key": _attribute(saved["key"]),
        "decision": _attribute(saved["decision"]),
        "order": saved["order"] and _attribute(saved["order"]),
        "columns": tuple(map(_attribute, saved["columns"])),
        "relation": RELATIONS[relation.pop("name")](**relation),
        "thresholds": Thresholds.from_json(saved["thresholds"]),
        "class_thresholds": {c: Thresholds.from_json(own) for c, own in saved["class_thresholds"].items()},
        "window": saved["window"] and Window(**saved["window"]),
    }
    return Definition(**saved | parsed)


def _plain(setting: Any) -> dict[str, Any]:
    if isinstance(setting, Attribute):
        return {key: value for key, value in vars(setting).items() if value != getattr(Attribute, key, ...)}
    return asdict(setting) if isinstance(setting, Window) else setting.to_json()


def _attribute(saved: dict[str, Any]) -> Attribute:
    settings: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
    return Attribute(**settings)
