-- The objects with the most neighbours of another class, and the first ten of those neighbours.
-- Under dominance a conflict is a neighbour of a worse class. A wrong label often shows up here.
--
--   SET VARIABLE model = 'loans';
--   SET VARIABLE rows = 50;  -- By default, 20.
--   .read conflicting_neighbors.sql

-- How the quoted names of the model's views start.
SET VARIABLE rsdb_views = (
    SELECT coalesce(
        '"' || array_to_string([replace(part, '"', '""') FOR part IN first(parts)], '"."') || '_',
        error('Name one of the models first, as in: SET VARIABLE model = ''loans''')
    )
    FROM (SELECT name, [current_database(), definition ->> 'schema', name] AS parts FROM _rsdb.models)
    WHERE lower(name) = lower(getvariable('model'))
);

SET VARIABLE rsdb_model = (
    SELECT {
        objects: '_rsdb.m' || id || '_objects',
        counts: '_rsdb.m' || id || '_counts',
        is_ordered: (definition ->> '$.relation.name') = 'dominance',
        codes: (totals -> '$.classes[*][0]')::INTEGER[],
        texts: totals ->> '$.classes[*][1]'
    }
    FROM _rsdb.models WHERE lower(name) = lower(getvariable('model'))
);

-- The stored counts pick the objects, so that only their pairs need be formed.
SET VARIABLE rsdb_worst = (
    WITH counts AS (
        SELECT granule, class, sum(members) AS members, sum(neighbors) AS neighbors,
            list_position(getvariable('rsdb_model').codes, class) AS class_index
        FROM query_table(getvariable('rsdb_model').counts) WHERE cone = 0 AND class > 0
        GROUP BY granule, class
    ),
    conflicts AS (
        SELECT granule, own.class, sum(other.neighbors) AS conflicts
        FROM counts AS own JOIN counts AS other USING (granule)
        WHERE own.members > 0 AND other.neighbors > 0
            AND if(getvariable('rsdb_model').is_ordered, other.class_index < own.class_index, other.class_index <> own.class_index)
        GROUP BY ALL
    )
    SELECT list(id) FROM (
        SELECT id FROM query_table(getvariable('rsdb_model').objects) JOIN conflicts USING (granule, class)
        ORDER BY conflicts DESC, id ASC LIMIT coalesce(getvariable('rows'), 20)
    )
);

WITH labelled AS (
    SELECT id, list_position(getvariable('rsdb_model').codes, class) AS class_index
    FROM query_table(getvariable('rsdb_model').objects) WHERE class > 0
)
SELECT
    pairs.id,
    getvariable('rsdb_model').texts[own.class_index] AS class,
    count(*) AS conflicts,
    array_to_string(min(neighbor, 10), ', ') AS neighbors
FROM query_table(getvariable('rsdb_views') || 'neighbors"') AS pairs
JOIN labelled AS own ON own.id = pairs.id
JOIN labelled AS other ON other.id = pairs.neighbor
WHERE coalesce(list_contains(getvariable('rsdb_worst'), pairs.id), false)
    AND if(getvariable('rsdb_model').is_ordered, other.class_index < own.class_index, other.class_index <> own.class_index)
GROUP BY pairs.id, own.class_index
ORDER BY conflicts DESC, pairs.id ASC;
