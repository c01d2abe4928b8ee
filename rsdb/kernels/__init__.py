"""Counting neighbours over plain arrays. Nothing here knows of DuckDB or of any one relation."""
