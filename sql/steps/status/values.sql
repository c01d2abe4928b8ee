SELECT $values
