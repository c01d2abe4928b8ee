SELECT $key::VARCHAR, count(*) FROM $source WHERE ($filter) OR $key IS NULL
GROUP BY $key HAVING count(*) > 1 OR $key IS NULL
LIMIT 1
