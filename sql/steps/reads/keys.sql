SELECT list(id::$python_type ORDER BY id ASC) FROM $regions WHERE class = $target COLLATE "binary" AND region IN $wanted
