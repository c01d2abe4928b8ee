UPDATE $schema.models SET version = $version, checksum = $checksum, totals = $totals WHERE id = $id
