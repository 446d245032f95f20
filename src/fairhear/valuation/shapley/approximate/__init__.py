"""The fast mode: the nearest players exactly, and the others from a table by distance."""
