-- Every target has a row: one with no stored label gets granule 0, which no object is in.
SELECT rank, blank, coalesce(granule, 0), coalesce(region, blank)
FROM $targets LEFT JOIN (FROM $counts WHERE region <> 0) USING (class, cone)
ORDER BY rank ASC
