UPDATE $objects SET granule = NULL, class = 0 WHERE id IN (SELECT id::$key_type FROM $keys)
