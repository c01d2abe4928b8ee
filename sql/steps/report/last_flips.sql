SELECT version, id::VARCHAR AS key, class, old_region, new_region FROM $changes ORDER BY version DESC, id ASC, class ASC LIMIT $most
