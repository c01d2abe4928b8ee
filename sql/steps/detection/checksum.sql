SELECT coalesce(sum($row_hash), 0) FROM $source
