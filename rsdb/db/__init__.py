"""Everything that talks to DuckDB: the executor, the catalog and each model's tables."""
