SELECT 1 FROM duckdb_tables()
WHERE database_name = $catalog AND schema_name = '_rsdb' AND table_name = 'alembic_version'
