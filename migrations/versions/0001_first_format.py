"""The first format. A new database runs the same step by itself, which spares it the import of Alembic.

A later revision that changes a layout must also convert the tables `m<id>_<part>` of every model.
"""

from alembic import op

from rsdb.db.sql_text import name, render

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute(render("catalog/first_format", schema=name("_rsdb")))
