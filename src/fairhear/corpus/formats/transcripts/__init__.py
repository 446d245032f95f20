"""Formats of transcripts alone, often with times."""
