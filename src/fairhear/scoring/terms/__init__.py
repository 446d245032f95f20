"""The words that matter most: keywords and tagged entities, and which were recognised whole."""

KEYWORDS = "keywords"
