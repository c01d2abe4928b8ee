SELECT coalesce(sum(row_hash), 0), count(*) FROM $objects
