SELECT 1 FROM duckdb_views() WHERE temporary AND view_name = '_rsdb_committed_$id'
