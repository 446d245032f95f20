"""Models that turn audio into text. `models/registry.py` lists them."""
