"""The report: one page that needs no other file, no network and no script."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyRelation

from rsdb.db.sql_text import Sql
from rsdb.report import charts, facts, render
from rsdb.state.model_state import ModelState

if TYPE_CHECKING:
    from rsdb.model import Model

CHARTED_CLASSES, CLOSE_UPS = 12, 6

# Work is counted in comparisons of one attribute.
REDUCT_WORK = 30_000_000_000
TUNING_WORK = 5_000_000_000
_STEPS_OF_A_REDUCT = 12
_WORK_TO_GROUP_A_VALUE = 100
_FEWEST_TRIED, _MOST_TRIED = 1_000, 20_000


def page(model: Model, state: ModelState) -> str:
    definition, classes = state.definition, facts.summaries(state)
    labelled = sum(entry.members for entry in state.totals.classes)
    charted = facts.largest(classes, CHARTED_CLASSES, definition) if state.totals.objects else []
    return render(
        "report",
        definition=definition,
        settings=facts.settings(definition),
        version=state.version,
        made_at=datetime.now(UTC),
        objects=state.totals.objects,
        labelled=labelled,
        dependency=model.dependency(),
        classes=classes,
        charted=charted,
        panels=facts.panels(state, facts.largest(classes, CLOSE_UPS, definition)),
        reduct=_reduct(model, state) if labelled else None,
        tuning=_tuning(model, state, labelled) if labelled else None,
        charts=charts,
        **facts.flips(state),
    )


def _reduct(model: Model, state: ModelState) -> dict[str, Any]:
    """The tracked reduct, which costs nothing; or a search, if that is short."""
    if state.totals.reduct:
        rows = state.session.rows("tables/select", columns=Sql("rank, attribute"), source=state.view("reduct"))
        return {"names": [name for _, name in sorted(rows)], "is_tracked": True}
    points, width = state.totals.granules, len(state.definition.attributes)
    each = (
        _WORK_TO_GROUP_A_VALUE
        if state.definition.relation.partitions
        else points * state.definition.relation.targets.cones
    )
    is_short = points * each * width * min(width, _STEPS_OF_A_REDUCT) <= REDUCT_WORK
    return {"names": model.reduct() if is_short else None, "is_tracked": False}


def _tuning(model: Model, state: ModelState, labelled: int) -> dict[str, Any]:
    affordable = TUNING_WORK // (state.totals.granules * len(state.definition.attributes))
    tried = min(max(round(affordable, -3), _FEWEST_TRIED), _MOST_TRIED, labelled)
    settings = _records(model.tune(sample=tried))
    return {
        "tried": tried,
        "settings": settings,
        "deciding": [setting for setting in settings if setting["error"] is not None],
        "current": next(setting for setting in settings if setting["current"]),
    }


def _records(table: DuckDBPyRelation) -> list[dict[str, Any]]:
    return [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
