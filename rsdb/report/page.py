"""The report is one page that needs no other file, no network and no script. A notebook shows a smaller card."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from duckdb import DuckDBPyRelation

from rsdb.report import facts
from rsdb.report.html import fill
from rsdb.state.model_state import ModelState
lazy from rsdb.report import charts

CLASSES_ON_CARD, CLASSES_IN_CHART, PANELS = 8, 12, 6

# Work is estimated in comparisons of one attribute. A reduct may take several budgets, as it cannot be sampled.
BUDGET = 5_000_000_000
_BUDGETS_FOR_A_REDUCT = 6
_STEPS_OF_A_REDUCT = 12
_WORK_TO_GROUP_A_VALUE = 100
_FEWEST_TRIED, _MOST_TRIED = 1_000, 20_000


def page(
    state: ModelState,
    *,
    findings: Sequence[str],
    dependency: float,
    reduct: Callable[[], list[str]],
    tune: Callable[..., DuckDBPyRelation],
    budget: int = BUDGET,
) -> str:
    """Return the report's HTML. `reduct` and `tune` are the model's calls, and `budget` limits the work they get."""
    definition, classes = state.definition, facts.summaries(state)
    labelled = state.totals.labelled
    return fill(
        "report",
        **_heading(state, classes),
        definition=definition,
        findings=findings,
        made_at=datetime.now(UTC),
        labelled=labelled,
        dependency=dependency,
        classes=classes,
        charted=facts.largest(classes, CLASSES_IN_CHART, definition) if state.totals.objects else [],
        panels=facts.panels(state, facts.largest(classes, PANELS, definition)),
        reduct=_reduct(state, reduct, budget) if labelled else None,
        tuning=_tuning(state, tune, labelled, budget) if labelled else None,
        charts=charts,
        **facts.flips(state),
    )


def card(state: ModelState) -> str:
    """Return the HTML that a notebook shows: the model's size, its settings and its largest classes."""
    classes = facts.summaries(state)
    shown = facts.largest(classes, CLASSES_ON_CARD, state.definition)
    return fill("notebook", **_heading(state, classes), problem=None, classes=shown, more=len(classes) - len(shown))


def failed_card(name: str, problem: Exception) -> str:
    """Return the card of a model that cannot be read."""
    return fill("notebook", name=name, problem=problem)


def _heading(state: ModelState, classes: Sequence[facts.ClassSummary]) -> dict[str, Any]:
    return {
        "name": state.definition.name,
        "settings": facts.settings(state.definition, classes),
        "objects": state.totals.objects,
        "version": state.version,
    }


def _reduct(state: ModelState, search: Callable[[], list[str]], budget: int) -> dict[str, Any]:
    """Return the tracked reduct, which costs nothing. Without one, search for a reduct if that is quick."""
    if state.totals.reduct:
        rows = state.session.rows(t"SELECT attribute FROM {state.view('reduct')} ORDER BY rank ASC")
        return {"names": [name for (name,) in rows], "is_tracked": True}
    relation, points, width = state.definition.relation, state.totals.granules, len(state.definition.attributes)
    per_value = _WORK_TO_GROUP_A_VALUE if relation.partitions else points * relation.targets.cones
    work = points * width * per_value * min(width, _STEPS_OF_A_REDUCT)
    return {"names": search() if work <= _BUDGETS_FOR_A_REDUCT * budget else None, "is_tracked": False}


def _tuning(state: ModelState, tune: Callable[..., DuckDBPyRelation], labelled: int, budget: int) -> dict[str, Any]:
    affordable = budget // (state.totals.granules * len(state.definition.attributes))
    tried = min(max(round(affordable, -3), _FEWEST_TRIED), _MOST_TRIED, labelled)
    table = tune(sample=tried)
    settings = [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
    return {
        "tried": tried,
        "settings": settings,
        "deciding": [setting for setting in settings if setting["error"] is not None],
        "current": next(setting for setting in settings if setting["current"]),
    }
