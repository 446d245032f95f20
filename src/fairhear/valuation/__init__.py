"""Shapley values of frames and utterances."""
