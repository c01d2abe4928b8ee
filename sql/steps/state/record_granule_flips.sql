INSERT INTO $changes
SELECT $version, now(), id, $names[target + 1], old_region, new_region
FROM $objects AS objects
JOIN $flips AS flips ON flips.granule = objects.granule AND flips.labelled = (objects.class > 0)::TINYINT
