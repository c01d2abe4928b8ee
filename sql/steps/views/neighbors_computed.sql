-- Not materialized, so that a filter on id narrows one side before the pairs are formed.
WITH _rsdb_points AS NOT MATERIALIZED (
    FROM (SELECT $key AS id, $columns FROM $source)
    WHERE id IN (SELECT id FROM $objects WHERE granule IS NOT NULL)
)
SELECT x.id, y.id AS neighbor FROM _rsdb_points AS x JOIN _rsdb_points AS y ON $related
