SELECT CAST($key AS VARCHAR), count(*) FROM $table GROUP BY $key HAVING count(*) > 1 ORDER BY $key ASC LIMIT 1
