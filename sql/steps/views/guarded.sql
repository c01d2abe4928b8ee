-- The guard is a branch of its own, comes first, and has error() in every column.
-- In any other form DuckDB skips it under filters, joins or limits, or when the model is empty.
SELECT $errors
WHERE ($checksum) IS DISTINCT FROM (SELECT checksum::HUGEINT FROM $models WHERE id = $id)
UNION ALL
($body)
