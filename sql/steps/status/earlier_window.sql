-- The number of rows in a window that ends at the latest row outside the present one, and the latest key of all.
WITH outside AS (SELECT position FROM $objects WHERE granule IS NULL)
SELECT count(*), (SELECT arg_max(id, position)::VARCHAR FROM $objects WHERE granule IS NOT NULL)
FROM outside
WHERE position > (SELECT try(latest - $duration) FROM (SELECT max(position) AS latest FROM outside))
