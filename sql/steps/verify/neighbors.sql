WITH _rsdb_points AS (
    FROM (SELECT $key AS id, $columns FROM $source)
    JOIN (SELECT id, class FROM $objects WHERE granule IS NOT NULL) USING (id)
)
SELECT x.ordinal, y.class, count(*)
FROM (FROM _rsdb_points JOIN (SELECT id::$key_type AS id, ordinal FROM $sample) USING (id)) AS x
JOIN _rsdb_points AS y ON $related
GROUP BY ALL
