"""The same speech or the same people, under other names."""
