SELECT neighbor::$python_type AS given FROM $neighbors WHERE id = $key::$key_type ORDER BY neighbor ASC
