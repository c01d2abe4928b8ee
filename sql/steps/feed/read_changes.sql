FROM $changes WHERE version > $since AND version <= coalesce($until, version) ORDER BY version, id, class
