-- As changed_rows, for keys whose rows are known to be gone. It spares planning an image of every attribute.
SELECT id::$travel_type AS id, NULL::BIGINT AS new_hash, NULL::VARCHAR AS new_class, NULL::BOOLEAN AS position,
    row_hash AS old_hash, granule AS old_granule, class AS old_class
FROM $objects WHERE $objects_filter
