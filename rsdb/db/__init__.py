"""Access to DuckDB: the SQL executor, transactions, and the rules for sharing a database among threads."""
