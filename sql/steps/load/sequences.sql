SELECT lower(sequence_name) FROM duckdb_sequences()
WHERE database_name = $catalog AND lower(schema_name) = lower($schema)
