INSERT INTO $schema.models VALUES ($id, $name, $definition, 0, 0, '{}')
