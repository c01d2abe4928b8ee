SELECT granule, class > 0 FROM $objects WHERE granule IS NOT NULL AND id IN (SELECT id::$key_type FROM $keys)
