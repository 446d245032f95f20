"""Normalisers and edit counts."""
