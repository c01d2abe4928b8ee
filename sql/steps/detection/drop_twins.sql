DELETE FROM $objects WHERE rowid IN (
    SELECT rowid FROM $objects WHERE id IN (SELECT id FROM $objects GROUP BY id HAVING count(*) > 1)
)
