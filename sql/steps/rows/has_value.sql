-- The plain comparison can skip row groups; the encoded one ignores a collation.
SELECT 1 FROM $table
WHERE CAST($column AS VARCHAR) = $value AND encode(CAST($column AS VARCHAR)) = encode($value)
LIMIT 1
