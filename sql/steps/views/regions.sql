-- Region codes: 1 POS, 2 BND, 3 NEG; 4 passed both tests, which only a labelled object takes as POS.
SELECT
    objects.id,
    targets.name AS class,
    CASE coalesce(counts.region, if(sizes.size > 0, targets.blank, 2))
        WHEN 1 THEN 'POS'
        WHEN 2 THEN 'BND'
        WHEN 3 THEN 'NEG'
        ELSE if(objects.class > 0, 'POS', 'BND')
    END AS region,
    coalesce(counts.support, 0)::DOUBLE / nullif(sizes.size, 0) AS probability,
    coalesce(counts.support, 0)::BIGINT AS support,
    sizes.size::BIGINT AS size
FROM $objects AS objects
JOIN (SELECT granule, cone, max(size) AS size FROM $counts GROUP BY ALL) AS sizes USING (granule)
JOIN $targets AS targets ON targets.cone = sizes.cone
LEFT JOIN $counts AS counts
    ON counts.granule = objects.granule AND counts.class = targets.class AND counts.cone = targets.cone
