INSERT INTO $changes SELECT $version, now(), id, $names[target + 1], old_region, new_region FROM $flips
