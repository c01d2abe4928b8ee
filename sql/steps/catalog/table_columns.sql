SELECT name, type, dflt_value IS NOT NULL, pk FROM pragma_table_info($table)
