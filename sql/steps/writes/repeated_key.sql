SELECT id::$key_type::VARCHAR FROM $keys WHERE id IS NOT NULL GROUP BY id::$key_type HAVING count(*) > 1 LIMIT 1
