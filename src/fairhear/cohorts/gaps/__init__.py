"""How one recogniser serves a cohort: its gap and verdict, and what sets it apart."""
