SELECT attribute, rank FROM $reduct ORDER BY rank ASC
