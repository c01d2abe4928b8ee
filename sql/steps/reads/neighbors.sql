SELECT neighbor FROM $neighbors WHERE id = $key::$key_type ORDER BY neighbor ASC
