UPDATE $schema.models SET definition = $definition WHERE id = $id
