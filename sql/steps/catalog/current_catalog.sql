SELECT database_name, readonly FROM duckdb_databases() WHERE database_name = current_database()
