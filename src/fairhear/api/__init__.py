"""The public functions: they compose the steps and write the files."""
