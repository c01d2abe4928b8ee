SELECT lower(database_name), database_name = current_database() FROM duckdb_databases()
WHERE NOT internal AND NOT readonly AND database_name <> $catalog
