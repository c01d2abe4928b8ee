"""What a model is: its columns, scale and settings, and how its values are read in SQL."""
