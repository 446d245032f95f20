"""Changing the data so that a gap closes, and showing that it did."""
