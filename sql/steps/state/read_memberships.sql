SELECT $x, $y FROM $table WHERE $where
