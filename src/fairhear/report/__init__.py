"""Results as terminal text and HTML. Nothing here computes."""
