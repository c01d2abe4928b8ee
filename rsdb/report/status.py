"""A model's status, as values and as text."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

_MOST_NAMES = 20


@dataclass
class ColumnStatus:
    name: str
    type: str
    role: str
    """The model reads a key, decision, order, numeric or nominal column. It ignores one with any other role."""
    scale: tuple[str, str] | None = None
    """The frozen ends, where distances use them."""
    outside: int = 0
    missing: int = 0
    is_constant: bool = False
    looks_numeric: bool = False


@dataclass
class Status:
    """Describes a model. Print it, or take `to_dict()`. The figures on the objects of a stale model are None."""

    model: str
    table: str
    fresh: bool
    problem: str | None
    """Why the model cannot catch up, if it cannot."""
    version: int
    relation: str
    thresholds: str
    positive: str | None
    class_thresholds: dict[str, str]
    """The thresholds that each class or union really uses."""
    min_neighbors: int | None
    window: str | None
    columns: list[ColumnStatus]
    stored_rows: dict[str, int]
    """The number of rows in each table that rsdb keeps for the model."""
    file_bytes: int | None
    """The size of the whole database with its log, or None if it is in memory."""
    rows: int | None = None
    objects: int | None = None
    unlabelled: int | None = None
    classes: dict[str, int] | None = None
    pairs: int | None = None
    stores_pairs: bool | None = None
    alone: float | None = None
    """The share of objects whose neighbourhood holds no other."""
    median_size: int | None = None
    """The size of the median neighbourhood, unlabelled objects included."""
    mostly_missing: int | None = None
    """The number of rows that lack over half of the attributes."""
    findings: list[str] = field(default_factory=list)
    """What deserves a look, each with its remedy."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        state = "fresh" if self.fresh else "stale"
        lines = [f'Model "{self.model}" on "{self.table}" is {state}, at version {self.version}.']
        lines += [f"  {label:<15}{text}" for label, text in self._facts().items() if text]
        return "\n".join([*lines, *(f"- {finding}".replace("\n", " ") for finding in self.findings)])

    def _facts(self) -> dict[str, str | None]:
        facts: dict[str, str | None] = {"relation": self.relation, "thresholds": self._thresholds_by_class()}
        facts |= {"positive": self.positive, "min_neighbors": f"{self.min_neighbors:,}", "window": self.window}
        if self.classes is not None:
            rows = f" of {self.rows:,} rows" if self.rows != self.objects else ""
            facts["objects"] = f"{self.objects:,}{rows}, {self.unlabelled:,} unlabelled"
            facts["classes"] = _shortened([f"{text} ({members:,})" for text, members in self.classes.items()])
        if self.alone is not None:
            facts["neighbours"] = f"median {self.median_size:,}; {self.alone:.0%} of the objects are alone"
        by_role = defaultdict(list)
        for column in self.columns:
            by_role[column.role].append(column.name)
        facts |= {role: _shortened(names) for role, names in by_role.items()}
        storage = [f"{sum(self.stored_rows.values()):,} rows"]
        if self.pairs is not None:
            storage.append(f"{self.pairs:,} related pairs, {'stored' if self.stores_pairs else 'computed on demand'}")
        if self.file_bytes is not None:
            storage.append(f"the database takes {self.file_bytes / 1e6:,.1f} MB")
        return facts | {"storage": "; ".join(storage)}

    def _thresholds_by_class(self) -> str:
        sharing = defaultdict(list)
        for name, thresholds in self.class_thresholds.items():
            sharing[thresholds].append(name)
        if len(sharing) <= 1:
            return next(iter(sharing), self.thresholds)
        return _shortened([f"{thresholds} for {_shortened(names)}" for thresholds, names in sharing.items()], "; ")


def _shortened(names: list[str], separator: str = ", ") -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return separator.join(names[:_MOST_NAMES]) + rest
