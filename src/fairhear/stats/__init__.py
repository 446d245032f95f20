"""Speaker-level intervals and tests: arrays in, numbers out."""
