"""What in a model's figures deserves a look, and what to do about it."""

from collections.abc import Iterator

from rsdb.errors import listed
from rsdb.report.status import Status
from rsdb.settings.definition import Definition

_MOSTLY = 0.5


def findings(status: Status, definition: Definition) -> Iterator[str]:
    if not status.objects:
        yield "The model has no objects yet."
        return
    yield from _on_neighborhoods(status, definition)
    yield from _on_classes(status, definition)
    yield from _on_columns(status, definition)


def _on_neighborhoods(status: Status, definition: Definition) -> Iterator[str]:
    assert status.objects and status.alone is not None and status.median_size is not None
    relation = definition.relation
    has_numbers = any(not column.nominal for column in definition.columns)
    if relation.measures_distance and has_numbers:
        looser, tighter = "a larger radius (--radius)", "a smaller radius (--radius)"
    elif relation.partitions and has_numbers:
        looser, tighter = "a few bins (--bins)", "more bins (--bins)"
    else:
        looser, tighter = "a reduct's attributes (`rsdb reduct`)", "a stricter relation"
    if status.alone > _MOSTLY and status.objects > 1:
        yield (
            f"{status.alone:.0%} of the objects are alone in their neighbourhood, so they are certain only because "
            f"nothing contradicts them. Try {looser}, or fewer attributes."
        )
    if status.median_size > max(_MOSTLY * status.objects, 10):
        yield (
            f"The median neighbourhood holds {status.median_size / status.objects:.0%} of all objects, so the regions "
            f"say little more than the classes' shares. Try {tighter}, or more attributes."
        )


def _on_classes(status: Status, definition: Definition) -> Iterator[str]:
    present = [text for text, members in (status.classes or {}).items() if members]
    decision = definition.decision.name
    if not present:
        yield f'No object has a "{decision}", so there is no evidence for any class.'
    elif len(present) == 1:
        yield f'Every labelled object has the class "{present[0]}", so there is nothing to tell apart yet.'
    elif len(present) > max(_MOSTLY * (status.objects or 0), 20):
        yield f'"{decision}" has {len(present):,} classes. Is it continuous? If so, cut it into a few classes first.'


def _on_columns(status: Status, definition: Definition) -> Iterator[str]:
    if numbers := [column.name for column in status.columns if column.looks_numeric]:
        yield (
            f"The text in {listed(numbers)} looks like numbers, but is not compared as numbers. If it should be, "
            "create the model with numeric= (--numeric), after making any other text there NULL."
        )
    if outside := [column for column in status.columns if column.outside]:
        yield (
            f"The frozen scale leaves {sum(column.outside for column in outside):,} of the values in "
            f"{listed(column.name for column in outside)} outside. They are not clipped; "
            "`rsdb rebuild --rescale` fits the scale again, except where ranges were given."
        )
    if status.mostly_missing:
        effect = ", and a missing value matches anything" if definition.relation.missing_matches_all else ""
        yield f"Over half of the attributes are missing in {status.mostly_missing:,} of the rows{effect}."
    if empty := [column.name for column in status.columns if column.missing == status.rows]:
        yield f"Every value of {listed(empty)} is missing. Consider exclude= (--exclude)."
    if (status.rows or 0) > 1 and (constant := [column.name for column in status.columns if column.is_constant]):
        yield f"The value of {listed(constant)} is constant, and tells no objects apart. Consider exclude= (--exclude)."
