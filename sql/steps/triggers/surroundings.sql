WITH attached AS (FROM duckdb_databases() WHERE NOT internal AND NOT readonly AND database_name <> $catalog)
SELECT
    (SELECT list(lower(database_name)) FROM attached),
    EXISTS (FROM attached WHERE database_name = current_database()),
    EXISTS (FROM duckdb_databases() WHERE NOT internal AND database_name <> $catalog),
    current_database() = $catalog AND current_setting('search_path') = ''
        AND NOT EXISTS (
            FROM (SELECT table_name, temporary FROM duckdb_tables() UNION ALL SELECT view_name, temporary FROM duckdb_views())
            WHERE temporary AND list_contains($watched::VARCHAR[], lower(table_name))
        )
