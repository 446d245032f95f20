"""Which transcripts are likely to be wrong, and where."""
