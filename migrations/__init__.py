"""The Alembic revisions of the schema `_rsdb`."""
