"""Writing a teacher's transcripts as the corpus writes its own."""

import polars as pl

from fairhear.scoring.normalize import normalize_texts
from fairhear.scoring.texts import all_words, tidy

_TAG = r"\[[^\]]*\]|<[^>]*>"
_PUNCTUATION = r"[\p{P}\p{S}--']|\B'|'\B"
_USUAL = 0.9
_STYLE_SAMPLE = 2000


def in_style_of(references: pl.Series, labels: pl.Series, language: str) -> pl.Series:
    """Drop the digits, punctuation and case that the references do without.

    A trainer would otherwise learn that the cohort, alone, speaks in commas and capitals.
    """
    sample = references.gather_every(max(1, len(references) // _STYLE_SAMPLE))
    sample = sample.str.replace_all(_TAG, " ")
    sample = sample.filter(sample.str.contains(r"\S"))

    def lacks(pattern: str) -> bool:
        return len(sample) > 0 and (~sample.str.contains(pattern)).sum() >= _USUAL * len(sample)

    labels = tidy(labels.str.replace_all(_TAG, " "))
    if lacks(r"\d"):
        labels = _spell_numbers(labels, language)
    if lacks(r"[\p{P}--['’\-]]"):
        labels = labels.str.replace_all("’", "'").str.replace_all(_PUNCTUATION, " ")
    if lacks(r"\p{Lu}") != lacks(r"\p{Ll}"):
        labels = labels.str.to_lowercase() if lacks(r"\p{Lu}") else labels.str.to_uppercase()
    return tidy(labels)


def _spell_numbers(labels: pl.Series, language: str) -> pl.Series:
    # Only these words pass through the normaliser, which would respell others too.
    words = all_words(labels).unique()
    numbers = words.filter(words.str.contains(r"\d"))
    spoken = normalize_texts(numbers, "default", language)
    return labels.str.split(" ").list.eval(pl.element().replace(numbers, spoken)).list.join(" ")
