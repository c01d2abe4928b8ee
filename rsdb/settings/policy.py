"""The settings that turn counts into decisions: the thresholds, the positive class and `min_neighbors`.

`create_model` and `configure` both set them here, so that both refuse the same unsafe combinations.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from rsdb.arguments import exact, mapping, whole
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql
from rsdb.errors import Error, listed
from rsdb.settings import class_names
from rsdb.settings.definition import Definition
from rsdb.settings.thresholds import Thresholds, checked_thresholds

FEWEST_NEIGHBORS = 10


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The settings as a user gave them. None leaves a setting as it is."""

    thresholds: Thresholds | None = None
    class_thresholds: Mapping[Any, Thresholds] | None = None
    positive: Any = None
    min_neighbors: int | str | None = None

    def applied_to(self, session: Session, table: Sql, definition: Definition) -> Definition:
        """Return the definition with these settings. It reads the table only to look up a class."""
        classes = cache(lambda: class_names.in_table(session, table, definition))
        if self.thresholds is not None:
            definition = replace(definition, thresholds=checked_thresholds(self.thresholds, "thresholds"))
        if self.class_thresholds is not None:
            given = mapping(self.class_thresholds, "class_thresholds", "{cls: rsdb.Thresholds(...)}")
            definition = with_class_thresholds(session, definition, classes() if given else [], given)
        if self.positive is not None:
            definition = replace(definition, positive=_positive(session, definition, classes(), self.positive))
        if isinstance(self.min_neighbors, str) and self.min_neighbors == "auto":
            definition = replace(definition, min_neighbors=None, min_neighbors_was_picked=True)
        elif self.min_neighbors is not None:
            number = whole(self.min_neighbors, "min_neighbors", 0)
            definition = replace(definition, min_neighbors=number, min_neighbors_was_picked=False)
        return definition


def with_class_thresholds(
    session: Session, definition: Definition, classes: list[str], given: Mapping[Any, Thresholds]
) -> Definition:
    """Return the definition with thresholds for single classes. If there is no class yet, any name is accepted."""
    targets, named = definition.relation.targets, {}
    names = targets.possible_names(classes)
    for cls, own in given.items():
        if names:
            text = class_names.among(session, definition, names, cls, targets.noun)
        else:
            text = class_names.spelled(session, definition.decision, cls)
        named[text] = checked_thresholds(own, f"class_thresholds[{cls!r}]")
    return replace(definition, class_thresholds=frozendict(named))


def check_costs(session: Session, table: Sql, definition: Definition) -> None:
    """Refuse lopsided costs that two classes would share, also where the second class has yet to arrive."""
    if not (definition.thresholds.costs and definition.lacks_positive_class):
        return
    classes = class_names.in_table(session, table, definition)
    if len(classes) > 2 or (len(classes) == 2 and all(map(definition.own_thresholds, classes))):
        return
    among = f"one of {listed(classes)}" if len(classes) == 2 else "that class"
    more = "" if len(classes) == 2 else " If there will be more than two classes, give class_thresholds instead."
    raise Error(
        f'Model "{definition.name}" does not know which class the costs are for, and they are lopsided: '
        f"alpha is {float(definition.thresholds.alpha):.4g} and beta is {float(definition.thresholds.beta):.4g}.\n"
        f"Name {among} in positive= (--positive).{more}"
    )


def default_min_neighbors(definition: Definition, labelled: int) -> int:
    """Return the number of neighbours among which the strictest alpha below 1 allows two of another class."""
    alphas = [exact(own.alpha, "alpha") for own in definition.all_thresholds]
    needed = max((math.ceil(2 / (1 - alpha)) for alpha in alphas if alpha < 1), default=0)
    return max(min(needed, labelled // 5), FEWEST_NEIGHBORS)


def _positive(session: Session, definition: Definition, classes: list[str], given: Any) -> str | None:
    if isinstance(given, str) and given == "" and given not in classes:
        return None
    if len(classes) < 2:
        return class_names.spelled(session, definition.decision, given)
    if len(classes) > 2 and not definition.relation.targets.is_ordered:
        raise Error(
            f'Model "{definition.name}" has the classes {listed(classes)}, and a positive class is for two.\n'
            "Leave positive out, and give single classes their own class_thresholds."
        )
    return class_names.among(session, definition, classes, given, "class")
