SELECT $aggregates FROM (SELECT $typed FROM $table)
