-- A granule's members of one class are in doubt if any target that holds the class is not POS there.
WITH labelled AS (SELECT granule, class, members FROM $counts WHERE class > 0 AND members > 0),
doubts AS (
    SELECT granule, member AS class
    FROM $counts JOIN (SELECT class, cone, unnest(classes) AS member FROM $targets) USING (class, cone)
    WHERE region IN (2, 3)
)
SELECT coalesce(
    (SELECT coalesce(sum(members), 0) FROM labelled ANTI JOIN doubts USING (granule, class))
        / (SELECT sum(members) FROM labelled),
    1
)
