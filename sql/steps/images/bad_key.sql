SELECT $key::VARCHAR, count(*) FROM $source WHERE $filter
GROUP BY $key HAVING count(*) > 1 OR $key IS NULL
LIMIT 1
