-- Each key whose row differs from its stored object, with both images. An absent one is all NULL.
SELECT id::$travel_type AS id, new.* EXCLUDE (id), old_hash, old_granule, old_class
FROM (SELECT $new_images FROM $source WHERE $source_filter) AS new
FULL JOIN (
    SELECT id, row_hash AS old_hash, granule AS old_granule, class AS old_class
    FROM $objects WHERE $objects_filter
) AS old USING (id)
WHERE $all_rows OR new_hash IS DISTINCT FROM old_hash
