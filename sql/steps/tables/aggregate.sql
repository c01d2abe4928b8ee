SELECT count(*), $aggregates FROM $table
