"""One module per file format: its reader and, where there is one, its writer."""
