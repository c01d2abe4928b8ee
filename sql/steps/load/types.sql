SELECT column_type FROM (DESCRIBE FROM $rows)
