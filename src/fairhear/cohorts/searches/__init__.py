"""The ways to find cohorts: by label, slice, census area and voice."""
