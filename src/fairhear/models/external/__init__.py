"""Recognisers that fairhear does not load: a Python function, or a server."""
