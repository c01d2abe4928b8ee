CREATE TABLE $table ($columns)
