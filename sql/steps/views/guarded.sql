-- The guard is a branch of its own, comes first, and has error() in every column.
-- In any other form DuckDB skips it under filters, joins or limits, or when the model is empty.
SELECT $errors WHERE $is_due
UNION ALL
($body)
