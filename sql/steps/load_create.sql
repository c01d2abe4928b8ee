CREATE TABLE $table AS FROM $rows
