-- As Alembic would.
CREATE TABLE IF NOT EXISTS $schema.alembic_version (version_num VARCHAR, PRIMARY KEY (version_num));
INSERT INTO $schema.alembic_version VALUES ($format)
