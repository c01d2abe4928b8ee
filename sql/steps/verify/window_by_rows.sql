SELECT ordinal FROM $rows ORDER BY position::$position_type DESC, id::$key_type DESC LIMIT $size
