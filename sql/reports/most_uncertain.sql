-- The objects in a boundary, each with the class that is closest to a toss-up for it. Those come first,
-- and among equals, those with the most evidence. Objects with no labelled neighbour at all come last.
--
--   SET VARIABLE model = 'loans';
--   SET VARIABLE rows = 50;  -- By default, 20.
--   .read most_uncertain.sql

-- How the quoted names of the model's views start.
SET VARIABLE rsdb_views = (
    SELECT coalesce(
        '"' || array_to_string([replace(part, '"', '""') FOR part IN first(parts)], '"."') || '_',
        error('Name one of the models first, as in: SET VARIABLE model = ''loans''')
    )
    FROM (SELECT name, [current_database(), definition ->> 'schema', name] AS parts FROM _rsdb.models)
    WHERE lower(name) = lower(getvariable('model'))
);

SELECT id, class, probability, support, size
FROM query_table(getvariable('rsdb_views') || 'regions"')
WHERE region = 'BND'
QUALIFY row_number() OVER (PARTITION BY id ORDER BY abs(2 * support - size)::DOUBLE / nullif(size, 0) ASC, class ASC) = 1
ORDER BY abs(2 * support - size)::DOUBLE / nullif(size, 0) ASC NULLS LAST, size DESC, id ASC
LIMIT coalesce(getvariable('rows'), 20);
