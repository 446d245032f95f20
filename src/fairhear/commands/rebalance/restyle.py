"""Writing a teacher's transcripts as the corpus writes its own."""

import polars as pl

from fairhear.scoring.normalize import normalize_texts
from fairhear.scoring.texts import all_words, tidy
from fairhear.training.style import Style, without_tags

_PUNCTUATION = r"[\p{P}\p{S}--']|\B'|'\B"


def in_style_of(references: pl.Series, labels: pl.Series, language: str) -> pl.Series:
    """Drop the digits, punctuation and case that the references do without.

    A trainer would otherwise learn that the cohort, alone, speaks in commas and capitals.
    """
    style, labels = Style.of(references), without_tags(labels)
    if not style.digits:
        labels = _spell_numbers(labels, language)
    if not style.punctuation:
        labels = labels.str.replace_all("’", "'").str.replace_all(_PUNCTUATION, " ")
    if style.is_of_one_case:
        labels = labels.str.to_uppercase() if style.upper_case else labels.str.to_lowercase()
    return tidy(labels)


def _spell_numbers(labels: pl.Series, language: str) -> pl.Series:
    # Only these words pass through the normaliser, which would respell others too.
    words = all_words(labels).unique()
    numbers = words.filter(words.str.contains(r"\d"))
    spoken = normalize_texts(numbers, "default", language)
    return labels.str.split(" ").list.eval(pl.element().replace(numbers, spoken)).list.join(" ")
