FROM $regions WHERE $where ORDER BY id, list_position($targets::VARCHAR[], class)
