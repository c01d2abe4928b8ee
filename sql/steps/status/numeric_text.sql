-- The places, among the columns, of those whose text is nearly all numbers.
SELECT place
FROM (
    SELECT generate_subscripts(texts, 1) AS place, unnest(texts) AS text
    FROM (SELECT [$columns] AS texts FROM $source LIMIT $sample)
)
GROUP BY place
HAVING count(TRY_CAST(text AS DOUBLE)) >= 0.8 * count(text)
    AND (count(DISTINCT TRY_CAST(text AS DOUBLE)) >= $fewest OR bool_or(TRY_CAST(text AS DOUBLE) % 1 <> 0))
