"""The default normaliser: spellings of the same spoken words become equal.

Whole columns go through Polars. Python sees only rows with digits, and each distinct word once.
"""

from functools import cache, lru_cache, partial

import polars as pl
import regex

from fairhear.scoring.choices import FIGURE, MARKERS, either
from fairhear.scoring.normalize.case import lower, lower_readings
from fairhear.scoring.normalize.characters import HALF_SPACE, SPOKEN_SIGNS, unify_characters
from fairhear.scoring.normalize.digits import NUMERAL, mark_minus, unify_digits
from fairhear.scoring.normalize.english import lexicon
from fairhear.scoring.normalize.english.numerals import spell_numerals
from fairhear.scoring.normalize.tags import without_styling, without_tags
from fairhear.scoring.texts import change_where, contains_wide, map_distinct, tidy

_ELISION = r"(?i)\b([cdjlmnst]|qu|jusqu|lorsqu|puisqu|un|all|dall|dell|nell|sull|quest)' +"
# Corpora that were tokenised for a language model write "it 's" and "l' eau".
_SPLIT_AT_APOSTROPHE = {
    "en": (r"(?i) ('(?:s|t|d|m|re|ve|ll)|n't)($|[\s,.?!])", "$1$2"),
    **dict.fromkeys(("ca", "fr", "it"), (_ELISION, "$1'")),
}
_PLAIN_WORD = rf"^[\p{{Ll}}\p{{Lo}}\p{{Lm}}\p{{M}}]*$|^{FIGURE}"
# Letters that a word may also be spelt without. English is the setting when none was chosen,
# so it also meets Persian typed on an Arabic keyboard.
_ALSO_SPELT = {
    "en": {"æ": "ae", "œ": "oe", "ی": "ي", "ک": "ك"},
    **{code: {"æ": "ae", "œ": "oe"} for code in ("fr", "la")},
}

# No rule but that for punctuation touches such a row. As one long word, it would cost the most.
_HAN_MARKS = " ，。、！？；：“”《》,!?"
_PLAIN_HAN = rf"^[{_HAN_MARKS}\u4e00-\u9fff]+$"

_LETTERS = r"[\p{L}\p{M}\p{N}\p{Co}\p{Cn}]+"
# Inside a word: apostrophes, Catalan's dot, a Hebrew acronym's mark, and a number's separators.
_INNER_MARK = r"""['`]|(?<=[lL])·(?=[lL])|(?<=\p{Hebrew})"(?=\p{Hebrew})|(?<=\d)[.,:/](?=\d)"""
_WORD = rf"{_LETTERS}(?:(?:{_INNER_MARK}){_LETTERS})*"
_RANGE = regex.compile(r"\d-\d")
_PIECE = regex.compile(
    r"(?P<initials>[\p{Lu}\p{Ll}](?:\.[\p{Lu}\p{Ll}](?![\p{L}\p{M}]))+(?:\.?'s\b)?)"
    rf"|(?P<words>{_WORD}(?:[-{HALF_SPACE}]{_WORD})*)"
    r"|^%(?=\p{L})"  # NIST's mark of a hesitation
    rf"|(?P<sign>[{regex.escape(SPOKEN_SIGNS)}\p{{Sc}}]|(?<![<>=-])[<>](?=\d))"
    r"|(?P<mute>(?<=\w)[./](?=\w)|^[<>]$)"
)


def spoken_words(texts: pl.Series, language: str) -> pl.Series:
    """Lower-case words. Where the spelling leaves the words open, a choice of readings."""
    is_han = texts.str.contains(_PLAIN_HAN).fill_null(False)
    texts = change_where(texts, is_han, _without_han_marks)
    return change_where(texts, ~is_han, partial(_by_every_rule, language=language))


def _without_han_marks(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(f"[{_HAN_MARKS}]+", " ").str.strip_chars(" ")


def _by_every_rule(texts: pl.Series, language: str) -> pl.Series:
    texts = unify_characters(without_styling(texts), language)
    if language in _SPLIT_AT_APOSTROPHE:
        texts = texts.str.replace_all(*_SPLIT_AT_APOSTROPHE[language])
    texts = without_tags(texts, language)
    if language == "en":
        # Capitals mark an acronym only in a text that has small letters too.
        texts = change_where(texts, ~texts.str.contains("[a-z]"), lambda t: t.str.to_lowercase())
    numerals = texts.str.contains("[0-9]") | contains_wide(texts, NUMERAL)
    texts = change_where(texts, numerals, partial(_read_numerals, language=language))

    tokens = texts.str.split(" ")
    vocabulary = tokens.explode().drop_nulls().unique()
    needs_rules = ~vocabulary.str.contains(_PLAIN_WORD)
    if language == "en":
        needs_rules |= vocabulary.is_in(_english_entries())
    if language in _ALSO_SPELT:
        needs_rules |= vocabulary.str.contains_any(list(_ALSO_SPELT[language]))
    old = vocabulary.filter(needs_rules)
    new = pl.Series(map(partial(_read_token, language=language), old.to_list()), dtype=pl.String)
    return tidy(tokens.list.eval(pl.element().replace(old, new)).list.join(" "))


def _read_numerals(texts: pl.Series, language: str) -> pl.Series:
    texts = mark_minus(texts)
    if language == "en":
        return map_distinct(texts, spell_numerals)
    return unify_digits(texts, language)


@cache
def _english_entries() -> pl.Series:
    return pl.Series(list(lexicon.entries())).implode()


@lru_cache(maxsize=1 << 18)
def _read_token(token: str, language: str) -> str:
    """The words in a run of characters that has no space in it."""
    if token in MARKERS:
        return token
    english = language == "en"
    # Most tokens that get here are a word with a capital, or with a mark after it.
    if (word := token.rstrip(".,?!")).isalpha() and word.isascii():
        return _read_word(word, language)
    words = []
    for match in _PIECE.finditer(token):
        piece = match[0].replace("`", "'").replace('"', "'")
        if match.lastgroup == "words":
            words.append(_read_compound(piece, language))
        elif match.lastgroup == "initials":
            letters = lower(piece, language).replace(".'", "'").split(".")
            words.append(either(" ".join(letters), _read_word("".join(letters), language)))
        elif match.lastgroup == "sign":
            words.append(lexicon.SIGNS.get(piece, piece) if english else piece)
        elif match.lastgroup == "mute" and english:
            words.append(lexicon.SELDOM_SPOKEN[piece])
    return " ".join(words)


def _read_compound(piece: str, language: str) -> str:
    """A hyphen is most often a space, and a half-space nothing. Digits are never run together."""
    if "-" not in piece and HALF_SPACE not in piece:
        return _read_word(piece, language)
    parts = piece.replace(HALF_SPACE, "-").split("-")
    apart = " ".join(_read_word(part, language) for part in parts)
    if _RANGE.search(piece):
        return either(lower("-".join(parts), language), apart)
    if HALF_SPACE in piece:
        usual = _read_compound(piece.replace(HALF_SPACE, ""), language)
        return either(usual, apart)
    if any(map(str.isdigit, piece)):
        return apart
    return either(apart, _read_word("".join(parts), language))


def _read_word(word: str, language: str) -> str:
    if language == "en" and word.isascii():
        return lexicon.read_word(word, word.lower())
    readings = lower_readings(word, language)
    if language in _ALSO_SPELT:
        readings.append(readings[0].translate(str.maketrans(_ALSO_SPELT[language])))
    if language == "en":
        readings = [lexicon.read_word(word, reading) for reading in readings]
    return either(*readings)
