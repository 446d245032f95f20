"""The order in which to keep utterances."""
