"""The cache, progress and file writing."""
