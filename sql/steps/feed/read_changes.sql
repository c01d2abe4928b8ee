FROM $changes WHERE version > $since AND version <= coalesce($until, version) ORDER BY version ASC, id ASC, class ASC
