"""Adds the positive class, `min_neighbors` and the counts of missing values to each model's definition."""

import json
from fractions import Fraction
from typing import Any

from alembic import op
from sqlalchemy import text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    connection = op.get_bind()
    for model, saved in connection.execute(text("SELECT id, definition FROM _rsdb.models")).all():
        definition = json.loads(saved)
        definition |= {
            "positive": "true" if _can_mirror(definition) else None,
            "min_neighbors": 10,  # This was the default of every call.
            "min_neighbors_was_picked": True,
            "missing_counts": [],  # The next build counts them.
        }
        connection.execute(
            text("UPDATE _rsdb.models SET definition = :definition WHERE id = :id"),
            {"definition": json.dumps(definition, ensure_ascii=False), "id": model},
        )


def _can_mirror(definition: dict[str, Any]) -> bool:
    """Return whether the model can get the positive class of a new one, and still keep all its regions."""
    if definition["decision"]["type"] != "BOOLEAN":
        return False
    if definition["relation"]["name"] == "dominance" or "false" in definition["class_thresholds"]:
        return True
    thresholds = definition["thresholds"]
    alpha, beta = Fraction(thresholds["alpha"]), Fraction(thresholds["beta"])
    ties_mirror = {"decide": alpha > beta, "defer": True, "accept": beta == 0}[thresholds["ties"]]
    return alpha + beta == 1 and ties_mirror
