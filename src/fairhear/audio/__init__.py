"""Decoding, clips and their acoustics, and the cached map over clips."""
