SELECT statement FROM duckdb_prepared_statements() WHERE lower(name) = $name
