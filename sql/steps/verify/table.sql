-- The keys in whose granules the two tables differ, in either direction. One grouping does for two EXCEPTs.
SELECT DISTINCT coalesce(id::VARCHAR, '(no object)')
FROM (
    SELECT * EXCLUDE (side) FROM (SELECT *, 1 AS side FROM $stored UNION ALL SELECT *, -1 FROM $expected)
    GROUP BY ALL HAVING sum(side) <> 0
)
LEFT JOIN $objects USING (granule)
ORDER BY 1 ASC
