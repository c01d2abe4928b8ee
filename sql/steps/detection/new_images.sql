$id AS id, $row_hash AS new_hash, $class AS new_class, $position AS position, $coordinates
