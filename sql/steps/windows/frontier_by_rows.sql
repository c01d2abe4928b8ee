-- Only so many objects can leave as rows arrive, and only so many return as objects depart.
WITH unchanged AS NOT MATERIALIZED (
    SELECT -1 AS ordinal, id, position, granule, class FROM $objects
    WHERE $all_unchanged OR id NOT IN (SELECT id::$key_type FROM $changed)
)
SELECT ordinal, id::$travel_type AS id, granule, class
FROM (
    (FROM unchanged WHERE granule IS NOT NULL ORDER BY position ASC, id ASC LIMIT $arrivals)
    UNION ALL
    (FROM unchanged WHERE granule IS NULL ORDER BY position DESC, id DESC LIMIT $departures)
    UNION ALL
    SELECT ordinal, id::$key_type, position::$position_type, NULL, NULL FROM $changed WHERE position IS NOT NULL
) AS frontier
ORDER BY frontier.position ASC, frontier.id ASC
