DELETE FROM $schema.models WHERE id = $id
