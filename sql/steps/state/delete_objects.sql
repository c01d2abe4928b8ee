DELETE FROM $objects WHERE id IN (SELECT id::$key_type FROM $keys)
