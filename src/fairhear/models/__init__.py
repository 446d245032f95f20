"""Recognisers, encoders and aligners. Importing this package does not import torch."""
