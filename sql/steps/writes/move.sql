UPDATE $table SET $decision = $key IN (SELECT id::$key_type FROM $add)
WHERE $key IN (SELECT id::$key_type FROM $add UNION ALL SELECT id::$key_type FROM $remove)
