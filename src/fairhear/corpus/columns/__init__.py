"""From the columns and cells that a file has to those of the corpus table."""
