SELECT id::$key_type::VARCHAR FROM $keys
