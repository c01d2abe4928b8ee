"""What rsdb keeps in the database: the catalog, and each model's tables and views."""
