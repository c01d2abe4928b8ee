"""Runs the revisions on the connection that rsdb hands over, inside that connection's transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="_rsdb")
context.run_migrations()
