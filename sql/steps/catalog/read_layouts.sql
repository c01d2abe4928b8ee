SELECT part, columns FROM $schema.layouts
