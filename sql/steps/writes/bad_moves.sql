-- The keys that the table lacks, and those that are to move both ways.
WITH moves AS (SELECT id::$key_type AS id, true AS joins FROM $add UNION SELECT id::$key_type, false FROM $remove)
SELECT id::VARCHAR, false AS is_known FROM moves ANTI JOIN (SELECT $key AS id FROM $table) USING (id)
UNION ALL
SELECT id::VARCHAR, true FROM moves GROUP BY id HAVING count(*) > 1
