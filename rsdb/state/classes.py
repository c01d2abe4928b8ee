"""A model's classes in order.

A class is stored under a code that never changes. In memory it goes by its index in the order:
1 is the first class, and 0 stands for the unlabelled.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import count

lazy import numpy as np

from rsdb.db.sql_text import Sql
from rsdb.settings import types
from rsdb.settings.definition import Definition
from rsdb.state.model_state import Class, ModelState

MOST_CLASSES = 1_000


class Classes:
    """During an update this holds the classes of before and after, so some may have no members."""

    def __init__(self, definition: Definition, entries: Sequence[Class]) -> None:
        self.definition, self.entries = definition, list(entries)

    @classmethod
    def of(cls, state: ModelState, arriving: Iterable[str] = ()) -> Classes:
        """Return the model's classes, along with any that are about to appear."""
        definition, entries = state.definition, state.totals.classes
        known = {entry.text: entry for entry in entries}
        new = {*arriving, *_permanent(definition)} - known.keys()
        if new:
            used = {entry.code for entry in entries}
            codes = (code for code in count(1) if code not in used)
            known |= {text: Class(next(codes), text, 0) for text in sorted(new)}
            entries = [known[text] for text in _ordered(state, list(known))]
        return cls(definition, entries)

    @cached_property
    def code_at(self) -> np.ndarray:
        return np.array([0, *(entry.code for entry in self.entries)], np.int16)

    @cached_property
    def index_of_code(self) -> np.ndarray:
        indexes = np.zeros(self.code_at.max() + 1, np.int64)
        indexes[self.code_at] = np.arange(len(self.code_at))
        return indexes

    @cached_property
    def index_of_text(self) -> dict[str, int]:
        return {entry.text: index for index, entry in enumerate(self.entries, 1)}

    @property
    def members(self) -> np.ndarray:
        """The number of members at each index. The unlabelled are not counted."""
        return np.array([0, *(entry.members for entry in self.entries)])

    @property
    def permanent(self) -> list[int]:
        """The indexes of the classes that exist even with no members."""
        return [self.index_of_text[text] for text in _permanent(self.definition)]

    @cached_property
    def present(self) -> dict[int, str]:
        """The classes that exist, by index."""
        always = _permanent(self.definition)
        return {index: c.text for index, c in enumerate(self.entries, 1) if c.members or c.text in always}

    def changed_by(self, members: np.ndarray) -> Classes:
        """Return the classes with `members[index]` more members in each."""
        entries = [
            Class(c.code, c.text, c.members + int(n)) for c, n in zip(self.entries, members[1:].tolist(), strict=True)
        ]
        return Classes(self.definition, entries)

    def to_keep(self) -> list[Class]:
        return [self.entries[index - 1] for index in self.present]


def _permanent(definition: Definition) -> tuple[str, ...]:
    return ("false", "true") if definition.decision.type == "BOOLEAN" else ()


def _ordered(state: ModelState, texts: list[str]) -> list[str]:
    decision = state.definition.relation.arrange_decision(state.definition.decision)
    if decision.ranks:
        texts = sorted(texts, key=decision.ranks.index)
    elif decision.nominal:
        texts = sorted(texts)
    else:
        kind = Sql(decision.type if types.is_numeric(decision.type) or decision.type == "BOOLEAN" else "DOUBLE")
        texts = [row[0] for row in state.session.rows("state/order_classes", texts=texts, type=kind)]
    return texts[::-1] if decision.descending else texts
