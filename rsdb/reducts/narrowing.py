"""A model's settings on some of its attributes."""

from collections.abc import Sequence
from dataclasses import replace

from rsdb.errors import Error
from rsdb.settings.definition import Definition


def narrowed(definition: Definition, name: str, subset: Sequence[int]) -> Definition:
    """Restrict the settings to a subset. As in the search, the radius and scale stay, and no mismatch is allowed."""
    if not isinstance(name, str) or not name:
        raise Error(f"The model's name is {name!r}. Give it some text.")
    if not subset:
        raise Error(
            f'The reduct of model "{definition.name}" is empty, as nothing is lost without any attribute, and a model '
            "needs one.\nAllow less loss, try the other measure, or name an attribute in include= (--include)."
        )
    attributes = [definition.attributes[index] for index in subset]
    kept = {column for attribute in attributes for column in attribute.columns}
    relation = definition.relation.strict().restricted([*attributes, definition.decision])
    return replace(
        definition,
        name=name,
        columns=tuple(column for column in definition.columns if column.name in kept),
        ignored=definition.ignored | {c.name: "excluded" for c in definition.columns if c.name not in kept},
        relation=relation,
        radius_was_picked=False,
        ranges={column: ends for column, ends in definition.ranges.items() if column in kept},
    )
