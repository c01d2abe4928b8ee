SELECT id, definition, version, checksum, totals FROM $schema.models
