"""Conditions that select rows, as `--where` and `--cohort` take them."""
