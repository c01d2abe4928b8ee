-- The labelled objects whose own class has a majority among at least `fewest` other neighbours, by those counts.
SELECT class, support - 1, size - 1, sum(members)::BIGINT
FROM (
    SELECT class, members, neighbors AS support, (sum(neighbors) OVER (PARTITION BY granule))::INTEGER AS size
    FROM $counts WHERE class > 0
)
WHERE members > 0 AND size > $fewest AND 2 * (support - 1) > size - 1
GROUP BY class, support, size
