-- The guard is a branch of its own, comes first, and has error() in every column.
-- In any other form DuckDB skips it under filters, joins or limits, or when the model is empty.
CREATE OR REPLACE VIEW $view AS
SELECT $errors
WHERE ($checksum) IS DISTINCT FROM (SELECT checksum::HUGEINT FROM _rsdb.models WHERE id = $id)
UNION ALL
($body)
