SELECT id::$key_type::$travel_type AS id FROM $add UNION SELECT id::$key_type::$travel_type FROM $remove
