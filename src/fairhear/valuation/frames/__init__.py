"""A corpus as labelled frames, and the nearest-neighbour proxy that learns from them."""
