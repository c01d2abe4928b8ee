-- Each class (under dominance, each union): its members, its three regions, and how rough it is.
--
--   SET VARIABLE model = 'loans';
--   .read class_overview.sql

-- How the quoted names of the model's views start.
SET VARIABLE rsdb_views = (
    SELECT coalesce(
        '"' || array_to_string([replace(part, '"', '""') FOR part IN first(parts)], '"."') || '_',
        error('Name one of the models first, as in: SET VARIABLE model = ''loans''')
    )
    FROM (SELECT name, [current_database(), definition ->> 'schema', name] AS parts FROM _rsdb.models)
    WHERE lower(name) = lower(getvariable('model'))
);

SELECT
    class,
    members,
    pos,
    bnd,
    neg,
    round(bnd::DOUBLE / nullif(pos + bnd + neg, 0), 4) AS undecided_share,
    round(accuracy, 4) AS accuracy,
    round(1 - accuracy, 4) AS roughness
FROM query_table(getvariable('rsdb_views') || 'summary"');
