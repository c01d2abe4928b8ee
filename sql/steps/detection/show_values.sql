SELECT $values FROM $source WHERE $condition LIMIT 1
