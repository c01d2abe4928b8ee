-- The share of objects that are alone in their neighbourhood, and the size of the median object's.
WITH sizes AS (
    SELECT size, sum(objects) AS objects
    FROM (SELECT sum(neighbors) AS size, sum(members) AS objects FROM $counts WHERE cone = 0 GROUP BY granule)
    WHERE objects > 0
    GROUP BY size
)
SELECT coalesce(sum(objects) FILTER (size = 1), 0)::DOUBLE / sum(objects), min(size) FILTER (2 * up_to >= total)
FROM (SELECT *, sum(objects) OVER (ORDER BY size ASC) AS up_to, sum(objects) OVER () AS total FROM sizes)
