-- A granule's members of one class are in doubt if any target that holds the class is not POS there.
WITH labelled AS (SELECT granule, class, members FROM $counts WHERE class > 0 AND members > 0),
doubts AS (
    SELECT granule, labelled.class
    FROM labelled
    JOIN (FROM $counts WHERE region IN (2, 3)) AS unsure USING (granule)
    JOIN $targets AS targets ON targets.class = unsure.class AND targets.cone = unsure.cone
    WHERE list_contains(targets.classes, labelled.class)
)
SELECT coalesce(
    (SELECT coalesce(sum(members), 0) FROM labelled ANTI JOIN doubts USING (granule, class))::DOUBLE
        / (SELECT sum(members) FROM labelled),
    1
)
