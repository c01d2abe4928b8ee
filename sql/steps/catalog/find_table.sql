SELECT schema_name, name, is_view
FROM (
    SELECT database_name, schema_name, table_name AS name, false AS is_view FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, true FROM duckdb_views()
)
WHERE database_name = $catalog AND lower(schema_name) = lower($schema) AND lower(name) = lower($table)
