-- A cell's value is the sum of its rows. A region's code is 1 for POS, 2 for BND and 3 for NEG, or 0 for the blank one.
-- Code 4 has passed both tests, which only a labelled object takes as POS.
SELECT id, class, region, support::DOUBLE / nullif(size, 0) AS probability, support, size
FROM (
    SELECT
        objects.id,
        targets.name AS class,
        CASE coalesce(nullif(cells.region, 0), if(objects.size > 0, targets.blank, 2))
            WHEN 1 THEN 'POS'
            WHEN 2 THEN 'BND'
            WHEN 3 THEN 'NEG'
            ELSE if(objects.class > 0, 'POS', 'BND')
        END AS region,
        ($support)::BIGINT AS support,
        objects.size::BIGINT AS size
    -- The sum follows the join, or else a filter on `id` would not reach the scan of a large table of counts.
    FROM (
        SELECT objects.id, objects.class, granule, cone, sum(if(counts.class > 0, neighbors, 0)) AS size
        FROM $objects AS objects JOIN $counts AS counts USING (granule)
        GROUP BY objects.id, objects.class, granule, cone
    ) AS objects
    JOIN $targets AS targets ON targets.cone = objects.cone
    LEFT JOIN (
        SELECT granule, class, cone, sum(neighbors) AS neighbors, sum(region) AS region
        FROM $counts GROUP BY granule, class, cone
    ) AS cells ON cells.granule = objects.granule AND cells.class = targets.class AND cells.cone = targets.cone
)
