-- A cell's value is the sum of its rows. A region's code is 1 for POS, 2 for BND and 3 for NEG, or 0 for the blank one.
-- Code 4 has passed both tests, which only a labelled object takes as POS.
SELECT id, class, region, support::DOUBLE / nullif(size, 0) AS probability, support, size
FROM (
    SELECT
        objects.id,
        targets.name AS class,
        CASE coalesce(nullif(cells.region, 0), if(sizes.size > 0, targets.blank, 2))
            WHEN 1 THEN 'POS'
            WHEN 2 THEN 'BND'
            WHEN 3 THEN 'NEG'
            ELSE if(objects.class > 0, 'POS', 'BND')
        END AS region,
        ($support)::BIGINT AS support,
        sizes.size::BIGINT AS size
    FROM $objects AS objects
    JOIN (SELECT granule, cone, sum(if(class > 0, neighbors, 0)) AS size FROM $counts GROUP BY granule, cone) AS sizes
        USING (granule)
    JOIN $targets AS targets ON targets.cone = sizes.cone
    LEFT JOIN (
        SELECT granule, class, cone, sum(neighbors) AS neighbors, sum(region) AS region
        FROM $counts GROUP BY granule, class, cone
    ) AS cells ON cells.granule = objects.granule AND cells.class = targets.class AND cells.cone = targets.cone
)
