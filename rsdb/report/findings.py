"""Says what in a model deserves a look, and what to do about it."""

from collections.abc import Iterator

from rsdb.decisions.recall import missed_classes
from rsdb.errors import listed
from rsdb.report.status import Status
from rsdb.settings.definition import Definition
from rsdb.settings.policy import default_min_neighbors
from rsdb.state.model_state import ModelState

_MOSTLY = 0.5
_COLLAPSE = 10  # A window has collapsed if it held so many times as many objects before.


def findings(state: ModelState, status: Status) -> Iterator[str]:
    definition = state.definition
    if not status.objects:
        yield "The model has no objects yet."
        return
    yield from _on_window(state)
    yield from _on_neighborhoods(status, definition)
    yield from _on_classes(status, definition)
    yield from _on_positive_class(status, definition)
    yield from _on_decisions(state)
    yield from _on_columns(status, definition)


def _on_window(state: ModelState) -> Iterator[str]:
    definition, totals = state.definition, state.totals
    window, order = definition.window, definition.order
    if not (window and window.duration and order) or totals.rows - totals.objects < _COLLAPSE * totals.objects:
        return
    duration = t"{window.duration}::INTERVAL" if isinstance(window.duration, str) else window.duration
    ((earlier, key),) = state.session.rows("status/earlier_window", objects=state.table("objects"), duration=duration)
    if earlier >= _COLLAPSE * totals.objects:
        yield (
            f"The window has collapsed from {earlier:,} objects to {totals.objects:,}, because the latest "
            f'"{order.name}" is far ahead of the other rows. If it is a mistake, correct or delete the row with '
            f"{definition.key.name} {key}, and the others come back."
        )


def _on_positive_class(status: Status, definition: Definition) -> Iterator[str]:
    classes, thresholds = list(status.classes or ()), definition.thresholds
    sharing = [text for text in classes if not definition.own_thresholds(text)]
    if definition.lacks_positive_class:
        if len(classes) == 2 and sharing and (thresholds.costs or definition.decision.type == "BOOLEAN"):
            yield (
                f"The thresholds are lopsided, but no class is positive, so decide ignores beta and accepts "
                f"{listed(sharing)} at {float(thresholds.alpha):.4g}. Say which class the thresholds are for, with "
                "`rsdb configure --positive CLASS` (positive=)."
            )
    elif status.positive is not None and thresholds.is_lopsided:
        others = [text for text in sharing if not definition.is_positive(text)]
        if len(others) > 1:
            yield (
                f'The positive class is "{status.positive}", so {listed(others)} all get the thresholds of its '
                "opposite. Check positive= (--positive), or give each class its own class_thresholds."
            )


def _on_decisions(state: ModelState) -> Iterator[str]:
    definition, labelled = state.definition, state.totals.labelled
    min_neighbors = definition.min_neighbors or 0
    if definition.widens and 0 < labelled < min_neighbors:
        yield (
            f"min_neighbors is {min_neighbors:,}, but the model has only {labelled:,} labelled, so decide defers every "
            "row. Label more objects, or lower min_neighbors (--min-neighbors)."
        )
        return
    needed = default_min_neighbors(definition, labelled)
    if definition.widens and definition.min_neighbors_was_picked and needed >= 2 * min_neighbors:
        yield (
            f"decide judges a row on as few as {min_neighbors:,} objects, and the thresholds call for {needed:,}. "
            'Raise it with `rsdb configure --min-neighbors auto` (min_neighbors="auto").'
        )
    for missed in missed_classes(state):
        sampled = f", sampled from {missed.members:,}," if missed.tried < missed.members else ""
        yield (
            f'The model catches {missed.right:,} of {missed.tried:,} members of class "{missed.name}"{sampled} when '
            f"each is left out: it defers {missed.deferred:,}, and gives another class to "
            f"{missed.tried - missed.right - missed.deferred:,}. The dependency does not show this. Try other "
            "attributes, or thresholds from what mistakes cost (--accept, --defer, --reject)."
        )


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
