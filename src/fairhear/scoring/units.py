"""What is counted: words, or characters in scripts that put no spaces between words."""

import polars as pl
import regex

from fairhear.scoring.texts import change_where, contains_wide, map_characters, tidy

VISIBLE_SPACE = "␣"

# Korean and Tibetan are absent: one has spaces, the other a mark after each syllable.
UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}ー〆\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tai_Tham}\p{New_Tai_Lue}\p{Tai_Le}\p{Tai_Viet}\p{Javanese}\p{Balinese}\p{Yi}]"
)
_UNSPACED = regex.compile(UNSPACED)


def has_unspaced(texts: pl.Series) -> pl.Series:
    return contains_wide(texts, UNSPACED)


def split_unspaced(texts: pl.Series) -> pl.Series:
    """Make a word of each character in an unspaced script. Other scripts keep their words."""
    return change_where(texts, has_unspaced(texts), _split_rows)


def _split_rows(rows: pl.Series) -> pl.Series:
    mixed = rows.str.contains(f"[^ {UNSPACED}]")
    rows = change_where(rows, mixed, lambda some: tidy(map_characters(some, _set_apart)))
    return change_where(rows, ~mixed, lambda some: _space_out(_without_spaces(some)))


def _space_out(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all("", " ").str.strip_chars(" ")


def _without_spaces(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(" ", "", literal=True)


def _set_apart(character: str) -> str:
    return f" {character} " if _UNSPACED.match(character) else character


def drop_needless_spaces(pair: pl.DataFrame) -> pl.DataFrame:
    """CER counts the spaces between words, unless the reference's script does without them."""
    unspaced = has_unspaced(pair.to_series())
    return pl.DataFrame(
        [change_where(side, unspaced, lambda rows: _without_spaces(tidy(rows))) for side in pair]
    )


def split_characters(texts: pl.Series) -> pl.Series:
    return _space_out(tidy(texts).str.replace_all(" ", VISIBLE_SPACE, literal=True))
