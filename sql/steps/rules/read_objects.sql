SELECT granule, class, COLUMNS('^_rsdb_')
FROM (SELECT $key AS id, $columns FROM $source)
JOIN (FROM $objects WHERE granule IS NOT NULL AND class > 0) USING (id)
ORDER BY row_hash ASC
