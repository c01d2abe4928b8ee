-- Counted per granule, from the stored labels. Objects with none have their target's blank region.
WITH granules AS (
    SELECT granule, sum(members) AS objects, coalesce(sum(members) FILTER (class > 0), 0) AS labelled,
        max(size) AS size
    FROM $counts GROUP BY granule
),
stored AS (
    SELECT class, cone,
        sum(members) AS members,
        sum(objects) AS objects,
        sum(CASE region WHEN 1 THEN objects WHEN 4 THEN labelled ELSE 0 END) AS pos,
        sum(if(region = 3, objects, 0)) AS neg
    FROM $counts JOIN granules USING (granule) GROUP BY ALL
),
members AS (
    SELECT rank, sum(members) AS members
    FROM (SELECT rank, unnest(classes) AS class FROM $targets) JOIN stored USING (class) GROUP BY rank
),
counted AS (
    SELECT name, rank, total,
        coalesce(members.members, 0) AS members,
        coalesce(pos, 0) AS pos,
        coalesce(neg, 0) + if(blank = 3, greatest(with_evidence - coalesce(stored.objects, 0), 0), 0) AS neg
    FROM $targets
    LEFT JOIN stored USING (class, cone)
    LEFT JOIN members USING (rank)
    CROSS JOIN (
        SELECT coalesce(sum(objects), 0) AS total, coalesce(sum(objects) FILTER (size > 0), 0) AS with_evidence
        FROM granules
    )
)
SELECT name AS class, members::BIGINT, pos::BIGINT, (total - pos - neg)::BIGINT, neg::BIGINT,
    pos::DOUBLE / nullif(total - neg, 0)
FROM counted
ORDER BY rank ASC
