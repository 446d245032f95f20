"""The rules of the default normaliser that hold for English only."""
