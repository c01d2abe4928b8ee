DELETE FROM $table WHERE granule IN (FROM $among) RETURNING granule, class, counts
