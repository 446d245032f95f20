"""Formats with a row for each utterance, under column names that users choose."""
