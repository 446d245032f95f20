"""Finding cohorts and measuring their gaps."""
