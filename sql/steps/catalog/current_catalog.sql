SELECT database_name, readonly, path FROM duckdb_databases() WHERE database_name = current_database()
