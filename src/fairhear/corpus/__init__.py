"""The corpus table, its file formats and its audio."""
