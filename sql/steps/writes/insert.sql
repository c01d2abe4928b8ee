INSERT INTO $table BY NAME FROM $rows RETURNING $returning
