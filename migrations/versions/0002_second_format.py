"""Adds the positive class and `min_neighbors` to each definition, and makes the counts a table of sums.

The row hash has changed too. Each model is left marked as migrated, so that its next refresh compares
every row, and then makes its region totals and its views.
"""

import json
from fractions import Fraction
from typing import Any

from alembic import op
from sqlalchemy import Connection, text

revision = "0002"
down_revision = "0001"

_LAYOUTS = {
    "counts": "granule BIGINT, class SMALLINT, cone TINYINT, members INTEGER, neighbors INTEGER, region TINYINT",
    "targets": "name VARCHAR, rank SMALLINT, class SMALLINT, cone TINYINT, blank TINYINT",
}
_BND = 2


def upgrade() -> None:
    connection = op.get_bind()
    for part, columns in _LAYOUTS.items():
        connection.execute(
            text("UPDATE _rsdb.layouts SET columns = :columns WHERE part = :part"), {"columns": columns, "part": part}
        )
    models = connection.execute(text("SELECT id, definition, totals FROM _rsdb.models")).all()
    op.execute(f"CREATE SEQUENCE _rsdb.model_ids START {max((id for id, _, _ in models), default=0) + 1}")
    for id, saved, totals in models:
        definition = json.loads(saved)
        definition |= {
            "positive": "true" if _can_mirror(definition) else None,
            "min_neighbors": 10,  # This was the default of every call.
            "min_neighbors_was_picked": True,
            "missing_counts": [],  # The next build counts them.
        }
        added = _convert_tables(connection, f"_rsdb.m{id}", definition["relation"]["name"] == "dominance")
        connection.execute(
            text("UPDATE _rsdb.models SET definition = :definition, totals = :totals WHERE id = :id"),
            {"definition": json.dumps(definition), "totals": json.dumps(json.loads(totals) | added), "id": id},
        )


def _convert_tables(connection: Connection, prefix: str, has_unions: bool) -> dict[str, Any]:
    """Convert one model's tables, and return its new totals."""
    op.execute(f"""
        CREATE OR REPLACE TABLE {prefix}_targets AS
        SELECT name, rank, class, cone, {_BND if has_unions else "blank"}::TINYINT AS blank FROM {prefix}_targets
    """)
    op.execute(f"""
        CREATE OR REPLACE TABLE {prefix}_counts AS
        SELECT granule, class, cone, members, neighbors, if(region = blank, 0, region)::TINYINT AS region
        FROM {prefix}_counts LEFT JOIN {prefix}_targets USING (class, cone)
        ORDER BY granule ASC
    """)
    # A key could be stored twice after another client's unnoticed delete. Without it, the model is rebuilt.
    op.execute(f"""
        DELETE FROM {prefix}_objects WHERE id IN (SELECT id FROM {prefix}_objects GROUP BY id HAVING count(*) > 1)
    """)
    counts, pairs = (
        connection.scalar(text(f"SELECT count(*) FROM {prefix}_{part}")) for part in ("counts", "memberships")
    )
    return {"is_migrated": True, "count_rows": counts, "compacted_count_rows": counts, "membership_rows": pairs}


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
