SELECT name
FROM (
    SELECT database_name, schema_name, table_name AS name FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name FROM duckdb_views()
)
WHERE database_name = $catalog AND schema_name = $schema
    AND lower(name) IN list_transform($names, lambda wanted: lower(wanted))
