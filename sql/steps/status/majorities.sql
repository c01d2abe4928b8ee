-- The labelled objects whose own class has a majority among at least `fewest` other neighbours, by those counts.
SELECT class, support - 1, size - 1, sum(members)::BIGINT
FROM $counts
WHERE class > 0 AND members > 0 AND size > $fewest AND 2 * (support - 1) > size - 1
GROUP BY class, support, size
