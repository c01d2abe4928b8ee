SELECT $columns FROM (SELECT $typed FROM $rows)
