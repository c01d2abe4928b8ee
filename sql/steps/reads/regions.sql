FROM $regions WHERE $where ORDER BY id ASC, list_position($targets::VARCHAR[], class) ASC
