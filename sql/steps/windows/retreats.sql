-- The arrivals that move the window's edge back: a month before 31 March 01:00 is earlier than one before 30 March 23:00.
WITH latest AS (
    SELECT ordinal, max(position) OVER (ORDER BY ordinal ASC) - $duration AS edge
    FROM (
        SELECT -1 AS ordinal, max(position) AS position FROM $objects
        UNION ALL
        SELECT ordinal, $position FROM $given
    )
)
SELECT ordinal FROM latest QUALIFY edge < lag(edge) OVER (ORDER BY ordinal ASC) ORDER BY ordinal ASC
