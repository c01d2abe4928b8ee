DELETE FROM $table WHERE $key IN (SELECT id::$key_type FROM $keys)
