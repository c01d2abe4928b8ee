SELECT name, type, dflt_value, pk FROM pragma_table_info($table)
