"""Models that describe audio without transcribing it."""
