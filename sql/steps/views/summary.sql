-- The model's totals hold each target's members, and its objects in POS, BND and NEG.
SELECT name AS class, totals[1] AS members, totals[2] AS pos, totals[3] AS bnd, totals[4] AS neg,
    totals[2]::DOUBLE / nullif(totals[2] + totals[3], 0) AS accuracy
FROM $targets
JOIN (
    SELECT unnest(regions) AS totals, generate_subscripts(regions, 1) - 1 AS rank
    FROM (SELECT (totals ->> 'regions')::BIGINT[][] AS regions FROM $models WHERE id = $id)
) USING (rank)
ORDER BY rank ASC
