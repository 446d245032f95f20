"""Lower case, by the rules of the language."""

import re
import unicodedata

import polars as pl

from fairhear.scoring.texts import change_where

# These have two i's: I and ı, İ and i.
TURKIC = ("az", "crh", "gag", "tr")
OWN_CASE_RULES = (*TURKIC, "el", "lt")
# Lithuanian keeps the dot under an accent, and İ leaves one when lowered outside Turkish.
SPARE_DOTS = {f"{letter}\u0307": letter for letter in ("i", "j", "į")}
FINAL_SIGMA = r"(\w)σ\b"
_TURKIC_CAPITALS = {"I\u0307": "i", "İ": "i", "I": "ı"}
_GREEK_ACCENTS = dict(zip("αεηιουωϊϋ", "άέήίόύώΐΰ", strict=True))
_GREEK_CAPITALS = re.compile("[Α-ΩΪΫ]{2,30}")


def lower_texts(texts: pl.Series, language: str) -> pl.Series:
    def mend(rows: pl.Series) -> pl.Series:
        return rows.str.replace_many(SPARE_DOTS).str.replace_all(FINAL_SIGMA, "${1}ς")

    if language in TURKIC:
        texts = texts.str.replace_many(_TURKIC_CAPITALS, leftmost=True)
    texts = texts.str.to_lowercase()
    texts = change_where(texts, texts.str.contains("[σ\u0307]"), mend)
    return texts.str.normalize("NFC") if language == "lt" else texts


def lower(word: str, language: str) -> str:
    if language in TURKIC:
        word = word.replace("I", "ı").replace("İ", "i")
    return unicodedata.normalize("NFC", word.lower())


def lower_readings(word: str, language: str) -> list[str]:
    """The word in lower case, and the other words that its capitals may stand for."""
    plain = lower(word, language)
    if language == "de" and "SS" in word:
        # In capitals, ß is written SS. A word seldom has two.
        first, *rest = (lower(part, language) for part in word.split("SS"))
        cuts = range(len(rest))
        return [plain, *("ss".join([first, *rest[:c]]) + "ß" + "ss".join(rest[c:]) for c in cuts)]
    if _GREEK_CAPITALS.fullmatch(word):
        # Greek in capitals is written without its accent.
        vowels = [at for at, letter in enumerate(plain) if letter in _GREEK_ACCENTS]
        return [plain, *(plain[:v] + _GREEK_ACCENTS[plain[v]] + plain[v + 1 :] for v in vowels)]
    return [plain]
