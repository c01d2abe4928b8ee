DELETE FROM $table WHERE $column IN (FROM $among)
