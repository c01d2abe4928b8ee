-- A given value that the table lacks, and another that reads the same: a stored one, if there is any.
-- The apostrophe is the one that keeps a formula text in a CSV file.
WITH spellings AS (
    SELECT DISTINCT encode($column) AS bytes, true AS is_stored FROM $table
    UNION ALL
    SELECT encode(value), false FROM $given
), folded AS (
    SELECT
        decode(bytes) AS value,
        if(strlen(value) = length(value), value, translate(nfc_normalize(value), $full_width, $ascii)) AS narrowed,
        bool_or(is_stored) AS is_stored
    FROM spellings
    GROUP BY bytes
)
SELECT
    min(value) FILTER (NOT is_stored) AS new,
    coalesce(min(value) FILTER (is_stored), max(value)) AS other,
    bool_or(is_stored) AS is_other_stored
FROM folded
GROUP BY lower(rtrim(ltrim(trim(regexp_replace(narrowed, '[\s\p{Z}]+', ' ', 'g')), ''''), '.'))
HAVING new IS NOT NULL AND count(*) > 1
ORDER BY new ASC
LIMIT 1
