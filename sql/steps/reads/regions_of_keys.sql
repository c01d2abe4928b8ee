SELECT * REPLACE (id::$travel_type AS id) FROM $regions WHERE id IN (SELECT id::$key_type FROM $keys)
ORDER BY list_position($targets::VARCHAR[], class) ASC
