"""The table `targets`: the classes, or unions of classes, that a model approximates."""

from rsdb.db.sql_text import joined, literal
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions


def as_rows(regions: Regions, classes: Classes) -> list[tuple[object, ...]]:
    codes = classes.code_at.tolist()
    return [
        (target.name, rank, codes[target.class_index], target.cone, blank)
        for rank, (target, blank) in enumerate(zip(regions.targets, regions.blank.tolist(), strict=True))
    ]


def replace(state: ModelState, regions: Regions, classes: Classes) -> None:
    table = state.table("targets")
    state.session.run(t"DELETE FROM {table}")
    if rows := [t"({joined(map(literal, row))})" for row in as_rows(regions, classes)]:
        state.session.run(t"INSERT INTO {table} VALUES {joined(rows)}")
