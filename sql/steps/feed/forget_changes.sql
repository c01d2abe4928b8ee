DELETE FROM $changes WHERE version <= $last_dropped
