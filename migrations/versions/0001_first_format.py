"""Creates the catalog of models.

A later revision that changes a layout must also convert the tables `m<id>_<part>` of every model.
"""

from alembic import op

from rsdb.db.sql_text import name, render

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute(render("catalog/format_0001", schema=name("_rsdb")))
