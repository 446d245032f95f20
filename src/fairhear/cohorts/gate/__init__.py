"""Whether a candidate may ship: its change for each cohort, and the verdict."""
