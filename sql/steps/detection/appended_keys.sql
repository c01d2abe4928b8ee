-- DuckDB numbers the rows that the open transaction has added from here on.
SELECT $key::$travel_type AS id FROM $source WHERE rowid >= 36028797018960000
