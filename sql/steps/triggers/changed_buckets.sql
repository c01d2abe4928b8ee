-- The buckets of keys whose sums of row hashes differ between the table and the objects.
SELECT bucket
FROM (SELECT $source_bucket AS bucket, sum($row_hash) AS now FROM $source GROUP BY 1)
FULL JOIN (SELECT $objects_bucket AS bucket, sum(row_hash) AS stored FROM $objects GROUP BY 1) USING (bucket)
WHERE now IS DISTINCT FROM stored
