"""What is counted: words, or characters in scripts that put no spaces between words."""

import polars as pl
import regex

from fairhear.scoring.texts import beyond_ascii, change_where, map_characters, tidy

UNITS = ("auto", "word", "character")
VISIBLE_SPACE = "␣"

# Korean and Tibetan are absent: one has spaces, the other a mark after each syllable.
UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}ー〆\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tai_Tham}\p{New_Tai_Lue}\p{Tai_Le}\p{Tai_Viet}\p{Javanese}\p{Balinese}\p{Yi}]"
)
_UNSPACED = regex.compile(UNSPACED)


def has_unspaced(texts: pl.Series) -> pl.Series:
    if not beyond_ascii(texts).any():
        return pl.repeat(False, len(texts), eager=True)
    return texts.str.contains(UNSPACED)


def split_unspaced(texts: pl.Series) -> pl.Series:
    """Make a word of each character in an unspaced script. Other scripts keep their words."""
    return change_where(
        texts, has_unspaced(texts), lambda rows: tidy(map_characters(rows, _set_apart))
    )


def _set_apart(character: str) -> str:
    return f" {character} " if _UNSPACED.match(character) else character


def as_characters(pair: pl.DataFrame, *, was_split: bool) -> pl.DataFrame:
    """The characters that CER counts: single spaces too, unless the script does not use them."""
    reference, hypothesis = (tidy(side) for side in pair)
    if was_split:
        unspaced = has_unspaced(reference)
        reference, hypothesis = (
            change_where(side, unspaced, lambda rows: rows.str.replace_all(" ", "", literal=True))
            for side in (reference, hypothesis)
        )
    return pl.DataFrame([reference, hypothesis])


def split_characters(texts: pl.Series) -> pl.Series:
    visible = texts.str.replace_all(" ", VISIBLE_SPACE, literal=True)
    return visible.str.split("").list.join(" ")
