-- A given value that the table lacks, and one that it has and that reads the same.
-- The apostrophe is the one that keeps a formula text in a CSV file.
WITH spellings AS (
    SELECT DISTINCT encode($column) AS bytes, true AS is_stored FROM $table
    UNION ALL
    SELECT encode(value), false FROM $given
), folded AS (
    SELECT decode(bytes) AS value, bool_or(is_stored) AS is_stored FROM spellings GROUP BY bytes
)
SELECT min(value) FILTER (NOT is_stored) AS new, min(value) FILTER (is_stored) AS old
FROM folded
GROUP BY lower(nfc_normalize(ltrim(trim(regexp_replace(value, '[\s\p{Z}]+', ' ', 'g')), '''')))
HAVING new IS NOT NULL AND old IS NOT NULL
ORDER BY new
LIMIT 1
