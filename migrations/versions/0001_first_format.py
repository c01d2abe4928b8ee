"""The catalog of models, and the layout of the tables that each model gets.

A later revision that changes a layout must also convert the tables `m<id>_<part>` of every model.
"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

LAYOUTS = {
    # One row per row of the user's table. `granule` is NULL outside the window; class 0 is unlabelled.
    "objects": "id $key_type, row_hash BIGINT, granule BIGINT, class SMALLINT, position $position_type",
    # One row per distinct point. Compressing points takes four times as long as writing them.
    "granules": "granule BIGINT, digest BIGINT, point BLOB USING COMPRESSION uncompressed $indexed",
    # Of this class: the granule's `members`, and its `neighbors` in the cone. The rest is its label.
    "counts": (
        "granule BIGINT, class SMALLINT, cone TINYINT, members INTEGER, neighbors INTEGER, "
        "support INTEGER, size INTEGER, region TINYINT"
    ),
    "memberships": "granule BIGINT, neighbor BIGINT",
    # The classes or unions. `blank` is the region at a support of 0, for which no count is stored.
    "targets": "name VARCHAR, rank SMALLINT, class SMALLINT, cone TINYINT, blank TINYINT, classes SMALLINT[]",
    "reduct": "attribute VARCHAR, rank INTEGER",
    # For a reduct that tracks dependency: the neighbours of a granule's members of one class, under each subset.
    "reduct_counts": "granule BIGINT, class SMALLINT, counts BLOB USING COMPRESSION uncompressed",
    "words": "word VARCHAR, code INTEGER",
    "changes": (
        "version BIGINT, changed_at TIMESTAMPTZ, id $key_type, class VARCHAR, old_region TINYINT, new_region TINYINT"
    ),
}


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.Numeric(38, 0), nullable=False),
        sa.Column("totals", sa.Text, nullable=False),
        schema="_rsdb",
    )
    layouts = op.create_table(
        "layouts",
        sa.Column("part", sa.Text, nullable=False),
        sa.Column("columns", sa.Text, nullable=False),
        schema="_rsdb",
    )
    op.execute(layouts.insert().values([{"part": part, "columns": text} for part, text in LAYOUTS.items()]))
