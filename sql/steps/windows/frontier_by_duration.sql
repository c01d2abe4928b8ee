-- The arriving rows, the objects that cross the window's edge, and the latest object that stays.
-- `outlived` is how many of these are out of the window once that row is the latest.
WITH unchanged AS NOT MATERIALIZED (
    SELECT -1 AS ordinal, id, position, granule, class FROM $objects
    WHERE $all_unchanged OR id NOT IN (SELECT id::$key_type FROM $changed)
),
arriving AS (
    SELECT ordinal, id::$key_type AS id, position::$position_type AS position, NULL, NULL
    FROM $changed WHERE position IS NOT NULL
),
latest AS (FROM unchanged ORDER BY position DESC LIMIT 1),
edge AS (SELECT max(position) - $duration AS edge FROM (FROM latest UNION ALL FROM arriving))
SELECT ordinal, id::$travel_type AS id, granule, class,
    count(*) OVER (ORDER BY position ASC RANGE BETWEEN UNBOUNDED PRECEDING AND $duration PRECEDING) AS outlived
FROM (
    (FROM unchanged WHERE (granule IS NOT NULL) <> (position > (FROM edge)) UNION FROM latest)
    UNION ALL
    FROM arriving
) AS frontier
ORDER BY frontier.position ASC, frontier.id ASC
